import type { ContextDrop, DropCause } from "@context-lab/analysis";
import { figure, plural } from "@context-lab/core";
import { useVirtualizer } from "@tanstack/react-virtual";
import { type KeyboardEvent, type ReactNode, useEffect, useEffectEvent, useMemo, useState } from "react";
import { useScreen } from "../conversation/screen.ts";
import { useLosses } from "../data/losses.ts";
import { Chip } from "../ui/chip.tsx";
import { LinkButton } from "../ui/controls.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { VirtualRows } from "../ui/virtual-rows.tsx";
import { LossRow } from "./loss-row.tsx";
import { groupDrops, type LossGroup, type LossRow as Row, rowsOf } from "./loss-rows.ts";
import { useLossPutBack } from "./use-loss-put-back.ts";
import "./loss-list.css";

const ROW_HEIGHT = 26;
const CAUSES: Record<DropCause, string> = {
  compaction: "Compaction",
  selection: "Left out by the selection",
  window: "Left out by the agent",
  cleared: "Changed or cleared by the agent",
  cut: "Cut from results",
  provider: "Cleared by the provider",
};
const LIST_OF_PARTS = new Intl.ListFormat("en", { type: "disjunction" });

function GroupHead({ group, numberOf }: { group: LossGroup; numberOf(request: string): number }): ReactNode {
  const { go } = useScreen();
  const { cause, drops, losses } = group;
  const [first] = drops;
  if (!first) return null;
  const last = numberOf(drops.at(-1)?.request ?? "");
  const more = drops.reduce((sum, drop) => sum + drop.more, 0);
  const isUnknown = drops.some(({ unknown }) => unknown.length > 0);
  const none = isUnknown ? "what is lost is unknown" : "no name, number, path or file is lost";
  return (
    <div className="line loss-group">
      <button
        type="button"
        onClick={() => go({ request: first.request, event: first.compaction, preview: null, against: null })}
      >
        <b>{CAUSES[cause]}</b>{" "}
        {drops.length > 1
          ? `in ${figure(drops.length)} requests, ${numberOf(first.request)} to ${last}`
          : `at request ${last}`}
      </button>
      <span className="muted clip">
        {losses.length > 0 ? `${plural(losses.length, "thing")} lost` : none}
        {more > 0 && `, and ${plural(more, "further sentence")} of long texts`}
      </span>
      {first.unrecorded.length > 0 && (
        <Chip
          title={`The log does not record the request's ${LIST_OF_PARTS.format(first.unrecorded)}, so only the rest was searched.`}
        >
          as far as the log shows
        </Chip>
      )}
    </div>
  );
}

/** Up and Down go to the first button of the next row that has one. */
function moveFocus(event: KeyboardEvent): void {
  if ((event.key !== "ArrowDown" && event.key !== "ArrowUp") || !(event.target instanceof Element)) return;
  event.preventDefault();
  const side = event.key === "ArrowDown" ? "nextElementSibling" : "previousElementSibling";
  let row = event.target.closest("[data-index]")?.[side];
  while (row && !row.querySelector("button")) row = row[side];
  row?.querySelector("button")?.focus();
}

function Rows({ drops }: { drops: ContextDrop[] }): ReactNode {
  const { rounds, address } = useScreen();
  const { putBack, dialog } = useLossPutBack();
  const [opened, setOpened] = useState<ReadonlySet<string>>(new Set());
  const [scroller, setScroller] = useState<HTMLDivElement | null>(null);
  const groups = useMemo(() => groupDrops(drops), [drops]);
  const rows = useMemo(() => rowsOf(groups, opened), [groups, opened]);
  const numbers = useMemo(() => new Map(rounds.map(({ id }, at) => [id, at + 1])), [rounds]);
  const numberOf = (request: string): number => numbers.get(request) ?? 0;
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller,
    estimateSize: () => ROW_HEIGHT,
    overscan: 4,
  });

  // A compaction that is chosen elsewhere comes into view. A link in the list itself leaves the list where it is.
  const reveal = useEffectEvent((request: string) => {
    const at = rows.findIndex((row) => row.type === "group" && row.group.drops[0]?.request === request);
    if (at >= 0 && !scroller?.contains(document.activeElement)) list.scrollToIndex(at, { align: "start" });
  });
  useEffect(() => {
    if (scroller && address.request) reveal(address.request);
  }, [scroller, address.request]);

  const toggle = (key: string): void =>
    setOpened(new Set(opened.has(key) ? [...opened].filter((each) => each !== key) : [...opened, key]));
  const render = (row: Row): ReactNode => {
    switch (row.type) {
      case "group":
        return <GroupHead group={row.group} numberOf={numberOf} />;
      case "loss":
        return <LossRow loss={row.loss} isUnknown={row.isUnknown} numberOf={numberOf} onPutBack={putBack} />;
      case "unknown":
        return (
          <p className="loss-note">
            <Chip>unknown</Chip> {row.reason}
          </p>
        );
      case "fold":
        return (
          <LinkButton className="loss-fold" aria-expanded={row.hidden === 0} onClick={() => toggle(row.key)}>
            {row.hidden > 0 ? `Show ${figure(row.hidden)} more` : "Hide the rest"}
          </LinkButton>
        );
    }
  };
  return (
    <>
      {/* biome-ignore lint/a11y/noStaticElementInteractions: the keys come from the buttons inside. */}
      <div ref={setScroller} className="pane-body loss-list" onKeyDown={moveFocus}>
        <VirtualRows list={list} rows={rows}>
          {render}
        </VirtualRows>
      </div>
      {dialog}
    </>
  );
}

export function LossList(): ReactNode {
  return (
    <Loaded query={useLosses(useScreen().conversation.id)} what="The losses">
      {({ drops }) =>
        drops.length > 0 ? (
          <Rows drops={drops} />
        ) : (
          <Empty title="Nothing found lost">
            No request lacks a name, number, path, rule or file that an earlier one had.
          </Empty>
        )
      }
    </Loaded>
  );
}
