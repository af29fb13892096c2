import { type SortKey, usualOrder } from "@context-lab/analysis";
import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown, ArrowUp } from "lucide-react";
import { type CSSProperties, type ReactNode, useEffect, useMemo, useRef, useState } from "react";
import { useLocation } from "react-router";
import { useShortcuts } from "../ui/shortcuts.ts";
import type { Line } from "./lines.ts";
import type { GoInList, ListAddress } from "./list-address.ts";
import { ListRow, type RowActions } from "./list-row.tsx";

const HEAD_PX = 28;
const ROW_PX = 35;
const HIT_PX = 24;

const COLUMNS: { name: string; label: string; sort?: SortKey }[] = [
  { name: "title", label: "Title", sort: "title" },
  { name: "agent", label: "Agent", sort: "agent" },
  { name: "project", label: "Project", sort: "project" },
  { name: "context", label: "Context" },
  { name: "peak", label: "Peak", sort: "peak" },
  { name: "turns", label: "Turns", sort: "turns" },
  { name: "requests", label: "Requests", sort: "requests" },
  { name: "cost", label: "Cost", sort: "cost" },
  { name: "findings", label: "Findings" },
  { name: "active", label: "Last active", sort: "active" },
];

/** Where the list was scrolled to, for each entry of the browser's history, so that Back returns there. */
const offsets = new Map<string, number>();

interface TableProps {
  lines: readonly Line[];
  sought: string;
  now: number;
  address: ListAddress;
  go: GoInList;
  actions: RowActions;
  onInView(lines: readonly Line[]): void;
}

function Head({ lines, address, go, actions: { selection } }: TableProps): ReactNode {
  const { sort, order = usualOrder(sort) } = address;
  const sortBy = (key: SortKey): void =>
    go({ sort: key, order: key === sort ? (order === "asc" ? "desc" : "asc") : "" });
  const isAll = selection.chosen.length === lines.filter(({ depth }) => depth === 0).length;
  return (
    <thead>
      <tr>
        <td className="column-tick">
          <input
            type="checkbox"
            aria-label="Select all that are shown"
            checked={isAll}
            ref={(box) => {
              if (box) box.indeterminate = !isAll && selection.chosen.length > 0;
            }}
            onChange={() => selection.setAll(!isAll)}
          />
        </td>
        {COLUMNS.map(({ name, label, sort: key }) => (
          <th
            key={name}
            scope="col"
            className={`column-${name}`}
            aria-sort={key === sort ? (order === "asc" ? "ascending" : "descending") : undefined}
          >
            {key ? (
              <button type="button" onClick={() => sortBy(key)}>
                {label}
                {key === sort && (order === "asc" ? <ArrowUp /> : <ArrowDown />)}
              </button>
            ) : (
              label
            )}
          </th>
        ))}
      </tr>
    </thead>
  );
}

function focusedIndex(): number {
  return Number(document.activeElement?.closest<HTMLElement>(".list-table [data-index]")?.dataset.index ?? -1);
}

export function ListTable(props: TableProps): ReactNode {
  const { lines, sought, now, actions, onInView } = props;
  const { key: entry } = useLocation();
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: lines.length,
    getScrollElement: () => scroller.current,
    estimateSize: (index) => ROW_PX + HIT_PX * (lines[index]?.hits.length ?? 0),
    getItemKey: (index) => lines[index]?.family.conversation.id ?? index,
    initialOffset: offsets.get(entry) ?? 0,
    scrollMargin: HEAD_PX,
    scrollPaddingStart: HEAD_PX,
    overscan: 4,
  });
  const items = list.getVirtualItems();
  const from = items[0]?.index ?? 0;
  const inView = useMemo(() => lines.slice(from, from + items.length), [lines, from, items.length]);
  useEffect(() => onInView(inView), [onInView, inView]);

  // A row that is out of view has no element yet, so it takes the focus once it is rendered.
  const [toFocus, setToFocus] = useState<number>();
  const takeFocus = (link: HTMLAnchorElement | null): void => {
    link?.focus({ preventScroll: true });
    if (link) setToFocus(undefined);
  };
  const moveTo = (wanted: number): void => {
    const index = Math.max(0, Math.min(wanted, lines.length - 1));
    list.scrollToIndex(index);
    setToFocus(index);
  };
  const step = (by: number) => (): void =>
    moveTo(focusedIndex() < 0 ? (list.range?.startIndex ?? 0) : focusedIndex() + by);
  const onTop = (act: (id: string) => void) => (): void => {
    const line = lines[focusedIndex()];
    if (line?.depth === 0) act(line.family.conversation.id);
  };
  useShortcuts({
    ...{ j: step(1), ArrowDown: step(1), k: step(-1), ArrowUp: step(-1) },
    Home: () => moveTo(0),
    End: () => moveTo(lines.length - 1),
    ArrowRight: onTop((id) => actions.setOpen(id, true)),
    ArrowLeft: onTop((id) => actions.setOpen(id, false)),
    x: onTop((id) => actions.selection.toggle(id, false)),
    X: onTop((id) => actions.selection.toggle(id, true)),
  });

  const above = (items[0]?.start ?? HEAD_PX) - HEAD_PX;
  const beneath = list.getTotalSize() + HEAD_PX - (items.at(-1)?.end ?? HEAD_PX);
  return (
    <div
      ref={scroller}
      className="list-scroller"
      onScroll={({ currentTarget }) => offsets.set(entry, currentTarget.scrollTop)}
    >
      <table className="list-table" aria-label="Conversations">
        <Head {...props} />
        <Gap height={above} />
        {items.map(({ key, index }) => {
          const line = lines[index];
          if (!line) return null;
          return (
            <tbody
              key={key}
              ref={list.measureElement}
              data-index={index}
              data-depth={line.depth}
              data-selected={line.depth === 0 && actions.selection.has(line.family.conversation.id)}
              style={{ "--depth": line.depth } as CSSProperties}
            >
              <ListRow {...{ line, sought, now, actions }} titleRef={index === toFocus ? takeFocus : undefined} />
            </tbody>
          );
        })}
        <Gap height={beneath} />
      </table>
    </div>
  );
}

/** It takes the room of the rows that are out of view. */
function Gap({ height }: { height: number }): ReactNode {
  return (
    <tbody aria-hidden>
      <tr style={{ height }} />
    </tbody>
  );
}
