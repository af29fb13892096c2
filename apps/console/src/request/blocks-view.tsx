import { figure, inRange, type ManifestBlock, plural } from "@context-lab/core";
import { useVirtualizer } from "@tanstack/react-virtual";
import { ChevronDown, ChevronRight } from "lucide-react";
import { type ReactNode, useCallback, useEffect, useEffectEvent, useMemo, useRef, useState } from "react";
import { useScreen } from "../conversation/screen.ts";
import { type Span, useRequestPages } from "../data/request-pages.ts";
import type { ShownRequest, WholeRequest } from "../data/requests.ts";
import { turnAt } from "../history/rows.ts";
import { EntryButton } from "../ui/controls.tsx";
import { VirtualRows } from "../ui/virtual-rows.tsx";
import { PART_NAMES } from "../ui/words.ts";
import { BlockEntry, eventsLabel } from "./block-row.tsx";
import { type BlockRow, blockRows, contentRows, type Fold, isAtAddress, type Section } from "./block-rows.ts";
import { GapRow } from "./gap-row.tsx";
import { PendingChanges, ROW_HEIGHT, UnreadRow, unreadHeight } from "./unread-row.tsx";

const OPEN_AT_FIRST: Partial<Record<Section, Fold>> = { history: "abridged", turn: "abridged", notes: "abridged" };

const NO_PAGES: Span[] = [];

function holds(row: BlockRow, seq: number | null, turn: number): boolean {
  if (seq === null) return false;
  if (row.kind === "gap") return inRange(row.decision, turn);
  if (row.kind === "unread") return row.span.unit === "turn" ? inRange(row.span, turn) : row.events.includes(seq);
  return row.kind === "block" && row.traced.events.includes(seq);
}

/** The number of blocks in a turn is known only once the turn is read. */
function moreWords({ section, count, turns }: Extract<BlockRow, { kind: "more" }>): string {
  if (section === "notes") return plural(count, "more change");
  if (turns === 0) return plural(count, "more block");
  return count === 0 ? plural(turns, "more turn") : `${plural(turns, "more turn")} and ${plural(count, "block")}`;
}

/** `beside` is the request that this one is compared with. */
export function BlocksView({
  request,
  beside,
}: {
  request: ShownRequest;
  beside?: WholeRequest | undefined;
}): ReactNode {
  const { turns, address, go } = useScreen();
  const { manifest } = request;
  const [open, setOpen] = useState(OPEN_AT_FIRST);
  const id = manifest.id ?? "";
  const [wanted, setWanted] = useState({ id, pages: NO_PAGES });
  const { pages, failed } = useRequestPages(id, wanted.id === id ? wanted.pages : NO_PAGES);
  const want = (page: Span): void =>
    setWanted((before) => {
      const known = before.id === id ? before.pages : [];
      const isKnown = known.some(({ unit, from }) => unit === page.unit && from === page.from);
      return isKnown ? before : { id, pages: [...known, page] };
    });
  const all = useMemo(() => contentRows(request, pages), [request, pages]);
  const turnOf = useCallback((seq: number) => turnAt(turns, seq)?.turn ?? 0, [turns]);
  const litTurn = turnOf(address.event ?? 0);
  const { event, block } = address;
  const isLit = useCallback(
    (row: BlockRow) => holds(row, event, litTurn) || isAtAddress(row, { event, block }),
    [event, block, litTurn],
  );
  const litRow = useMemo(() => all.find(isLit), [all, isLit]);
  const litSection = litRow?.section;
  const isAdded = useMemo(() => {
    const known = beside && new Set(beside.manifest.events);
    return ({ events, source }: ManifestBlock): boolean =>
      known !== undefined && !source && events.some((seq) => !known.has(seq));
  }, [beside]);
  const rows = useMemo(
    () =>
      blockRows(request, all, {
        foldOf: (section) =>
          section === litSection && open[section] !== "whole" ? "abridged" : (open[section] ?? "closed"),
        turnOf,
        isMarked: (row) => isLit(row) || (row.kind === "block" && isAdded(row.traced)),
      }),
    [request, all, open, litSection, turnOf, isAdded, isLit],
  );

  const heightOf = (row: BlockRow | undefined): number =>
    row?.kind === "unread" ? unreadHeight(row.span, turns) : row?.kind === "head" ? 32 : ROW_HEIGHT;
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: (index) => heightOf(rows[index]),
    getItemKey: useCallback((index: number) => rows[index]?.key ?? index, [rows]),
    overscan: 12,
    paddingEnd: 8,
  });
  const reveal = useEffectEvent(() => {
    const index = rows.findIndex(isLit);
    if (index >= 0) list.scrollToIndex(index);
  });
  // Once its page has come, the selected event's block may be far from where its placeholder was.
  const awaitsPage = litRow?.kind === "unread";
  // biome-ignore lint/correctness/useExhaustiveDependencies: the scroll has to be repeated when the page comes.
  useEffect(() => reveal(), [event, block, awaitsPage]);

  const range = list.calculateRange();
  const inView = range ? rows.slice(range.startIndex, range.endIndex + 1) : [];
  const content = (row: BlockRow): ReactNode => {
    switch (row.kind) {
      case "head": {
        const toggle = (): void => {
          setOpen({ ...open, [row.section]: row.open ? "closed" : "abridged" });
          if (row.section === litSection) go({ event: null, block: null }, "replace");
        };
        return (
          <button type="button" className="line part-head" aria-expanded={row.open} onClick={toggle}>
            <b>{row.section === "notes" ? "Changes" : PART_NAMES[row.section]}</b>
            <span className="muted clip">{row.detail}</span>
            {row.open ? <ChevronDown /> : <ChevronRight />}
            <span className="figure">{figure(row.figure)}</span>
          </button>
        );
      }
      case "block":
        return <BlockEntry row={row} added={isAdded(row.traced)} />;
      case "unread":
        return (
          <UnreadRow
            id={id}
            span={row.span}
            height={heightOf(row)}
            isInView={inView.includes(row)}
            failed={failed}
            onWanted={want}
          />
        );
      case "pending-notes":
        return <PendingChanges id={id} />;
      case "more":
        return (
          <EntryButton className="more-blocks" onClick={() => setOpen({ ...open, [row.section]: "whole" })}>
            <ChevronRight /> {moreWords(row)}
          </EntryButton>
        );
      case "boundary":
        return <p className="line boundary">{row.text}</p>;
      case "gap":
        return <GapRow decision={row.decision} manifest={manifest} lit={isLit(row)} />;
      case "note":
        return (
          <EntryButton
            className="note"
            onClick={() => go({ event: row.note.events[0] ?? null, pane: "request" }, "replace")}
          >
            <span className="entry-label">{row.note.kind}</span>
            <span className="grow">{row.note.reason}</span>
            <span className="entry-number">{eventsLabel(row.note.events)}</span>
          </EntryButton>
        );
    }
  };

  return (
    <div ref={scroller} className="pane-body">
      <VirtualRows list={list} rows={rows}>
        {(row) => (
          <div className="block-row" data-part={row.section} data-kind={row.kind}>
            {content(row)}
          </div>
        )}
      </VirtualRows>
    </div>
  );
}
