import { type Conversation, figure, plural } from "@context-lab/core";
import { ChevronDown, ChevronRight } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { Link } from "react-router";
import { z } from "zod";
import { useTotals } from "../../data/cost.ts";
import type { Overview } from "../../data/overview.ts";
import { useOverview } from "../../data/queries.ts";
import { EntryButton, LinkButton } from "../../ui/controls.tsx";
import { useKept } from "../../ui/kept.ts";
import { replyFault } from "../../ui/words.ts";
import { type Reading, ReadingContext, useReading } from "../reading.ts";
import { historyRows } from "../rows.ts";
import { useSubAgents } from "../use-sub-agents.ts";

/** These rows are all in the page, so a long sub-agent is listed a portion at a time. */
const ROWS_AT_ONCE = 80;
const Shown = z.int();

function InnerHistory({ overview, shown, onMore }: { overview: Overview; shown: number; onMore(): void }): ReactNode {
  const { conversation, turns, requests } = overview;
  const { Row } = useReading();
  const [current, select] = useState<number | null>(null);
  const rounds = useMemo(() => requests.filter(({ purpose }) => purpose === "round"), [requests]);
  const rows = useMemo(() => {
    const layout = { rounds, unfolded: new Set<number>(), opened: [], wanted: [], foldsUpTo: 0 };
    return historyRows(turns, layout).filter((row) => row.kind === "event");
  }, [turns, rounds]);
  const reading: Reading = {
    ...{ conversation, rounds, current, select, Row },
    events: { id: conversation.id, total: turns.at(-1)?.lastSeq ?? 0 },
    unfinished: rounds.filter(replyFault),
    subAgents: useSubAgents(conversation.id),
    onScreen: null,
  };
  return (
    <ReadingContext value={reading}>
      {rows.slice(0, shown).map(({ seq, entry }) => (
        <Row key={seq} seq={seq} entry={entry} />
      ))}
      {rows.length > shown && (
        <LinkButton className="text-more" onClick={onMore}>
          … Show more of its steps
        </LinkButton>
      )}
    </ReadingContext>
  );
}

function Inside({ id, ...props }: { id: string; shown: number; onMore(): void }): ReactNode {
  const { data, error } = useOverview(id);
  return (
    <div className="inner-history">
      {data ? <InnerHistory overview={data} {...props} /> : <p className="muted">{error?.message ?? "Loading…"}</p>}
    </div>
  );
}

function SubAgent({ child }: { child: Conversation }): ReactNode {
  const { id, title, parent } = child;
  const totals = useTotals(id).data;
  // A row that is scrolled out of the list is unmounted, and has to come back as it was.
  const [shown, setShown] = useKept(`sub-agent rows ${id}`, Shown);
  const size = totals?.peak ? `, ${figure(totals.peak)} tokens at most` : "";
  return (
    <>
      <div className="line sub-agent">
        <EntryButton
          title={title}
          aria-expanded={shown !== undefined}
          onClick={() => setShown(shown ? undefined : ROWS_AT_ONCE)}
        >
          {shown ? <ChevronDown /> : <ChevronRight />}
          <span>Sub-agent{parent?.guessed && " (a guess)"}</span>
          <span className="muted clip">{totals && plural(totals.requests, "request") + size}</span>
        </EntryButton>
        <Link to={`/c/${id}`} aria-label={`Open the sub-agent ${title}`}>
          Open
        </Link>
      </div>
      {shown && <Inside id={id} shown={shown} onMore={() => setShown(shown + ROWS_AT_ONCE)} />}
    </>
  );
}

/** The sub-agents that began at one of these events. */
export function SubAgents({ seqs }: { seqs: readonly number[] }): ReactNode {
  return useReading()
    .subAgents.filter(({ parent }) => parent && seqs.includes(parent.seq))
    .map((child) => <SubAgent key={child.id} child={child} />);
}
