import { type EventOf, figure, plural, type TurnEntry, textOf, totalTokens } from "@context-lab/core";
import type { ReactNode } from "react";
import { useScreen } from "../../conversation/screen.ts";
import { useLosses } from "../../data/losses.ts";
import { LinkButton } from "../../ui/controls.tsx";
import { CompactionLink } from "../compaction-link.tsx";
import { useReading } from "../reading.ts";
import { roundIndexOf } from "../steps.ts";
import { Prose } from "../text/prose.tsx";
import { OpenedBox } from "./opened.tsx";
import { RowFrame } from "./row-frame.tsx";
import { SubAgents } from "./sub-agents.tsx";

const THOUSANDS = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

function Sizes({ seq }: { seq: number }): ReactNode {
  const { rounds } = useReading();
  const next = roundIndexOf(rounds, seq, false);
  const [before, after] = [rounds[next - 1], rounds[next]];
  if (!before || !after) return null;
  // A provider's count and our estimate cannot be compared, so both figures are of one kind.
  const isReported = Boolean(before.usage?.input && after.usage?.input);
  const [from = 0, to = 0] = [before, after].map(({ usage, partTokens }) =>
    isReported && usage ? usage.input : totalTokens(partTokens),
  );
  const title = `${isReported ? "Reported" : "Estimated"} input: ${figure(from)} tokens before, ${figure(to)} after`;
  return (
    <span title={title}>
      {isReported ? "" : "about "}
      {`${THOUSANDS.format(from)} → ${THOUSANDS.format(to)}`.toLowerCase()}
    </span>
  );
}

/** Where the summary cannot be read, nothing is known to be lost, which is not to say that nothing was. */
function LostLink({ seq }: { seq: number }): ReactNode {
  const { conversation, go } = useScreen();
  const drop = useLosses(conversation.id).data?.drops.find(({ compaction }) => compaction === seq);
  if (!drop) return null;
  const lost = drop.losses.length;
  if (lost === 0 && drop.unknown.length === 0) return <span className="muted">no loss found</span>;
  return (
    <LinkButton onClick={() => go({ drawer: "lost", request: drop.request, preview: null })}>
      {lost > 0 ? `${plural(lost, "thing")} lost` : "losses unknown"}
    </LinkButton>
  );
}

export function CompactionRow({ event, entry }: { event: EventOf<"history.compacted">; entry: TurnEntry }): ReactNode {
  const { showRequest } = useScreen();
  const { rounds, current, select, onScreen } = useReading();
  const { seq, parts } = event;
  const next = roundIndexOf(rounds, seq, false);
  const round = rounds[next];
  const isOpen = current === seq;
  const summary = textOf(parts);
  return (
    <RowFrame event={event} entry={entry} content="summary">
      <div className="event-line compaction-line" aria-current={isOpen} data-event={onScreen ? seq : undefined}>
        <b>Compaction</b>
        <Sizes seq={seq} />
        {round && onScreen && (
          <LinkButton title="Select the first request after it" onClick={() => showRequest(round.id)}>
            at request {figure(next + 1)}
          </LinkButton>
        )}
        <span className="line compaction-links">
          {onScreen && <LostLink seq={seq} />}
          <LinkButton aria-expanded={isOpen} onClick={() => select(isOpen ? null : seq)}>
            Summary
          </LinkButton>
        </span>
      </div>
      {isOpen && (
        <>
          {summary && (
            <OpenedBox>
              <Prose text={summary} />
            </OpenedBox>
          )}
          <p className="row-note">
            {parts.some(({ type }) => type === "opaque") &&
              `${summary ? "A part of the" : "The"} summary is encrypted. `}
            {parts.length === 0 && "No summary is on record. "}
            {onScreen && <CompactionLink seq={seq}>Show what it replaced</CompactionLink>}
          </p>
          <SubAgents seqs={[seq]} />
        </>
      )}
    </RowFrame>
  );
}
