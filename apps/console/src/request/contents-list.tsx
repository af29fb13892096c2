import type { ContentItem } from "@context-lab/analysis";
import { figure } from "@context-lab/core";
import { useVirtualizer } from "@tanstack/react-virtual";
import { ChevronDown, ChevronRight } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useId, useMemo, useRef, useState } from "react";
import { useScreen } from "../conversation/screen.ts";
import { splitAtFileName, withinProject } from "../ui/paths.ts";
import { sharedValue } from "../ui/shared-value.ts";
import { type ContentNode, type ContentRow, holdsEvent, treeRows } from "./contents-tree.ts";

/** What was opened or closed by hand. It outlasts the tab, since an item may lead to the Blocks tab and Back returns here. */
const choices = sharedValue<Readonly<Record<string, boolean>>>({});

const ROW_HEIGHT = 24;
const SECTION_HEIGHT = 28;

function RowWords({ row: { node, level, isOpen }, largest }: { row: ContentRow; largest: number }): ReactNode {
  const { project } = useScreen().conversation;
  const [start, fileName] = splitAtFileName(withinProject(node.name, project));
  return (
    <>
      <span className="content-twist">{isOpen === undefined ? null : isOpen ? <ChevronDown /> : <ChevronRight />}</span>
      {level === 1 && <span className="swatch" data-content={node.group} />}
      <span className="content-name" title={node.name}>
        <span className="clip">{start}</span>
        {fileName && <span className="clip content-file">{fileName}</span>}
      </span>{" "}
      <span className="muted content-detail">{node.detail}</span> <span className="figure">{figure(node.tokens)}</span>
      <span className="content-bar">
        <span style={{ width: `${(100 * node.tokens) / largest}%` }} />
      </span>
    </>
  );
}

/** The tree of a request's contents. It is one stop for Tab, and the arrow keys move inside it. */
export function ContentsList({ tree }: { tree: readonly ContentNode[] }): ReactNode {
  const { address, go } = useScreen();
  const chosen = choices.use();
  const rows = useMemo(() => treeRows(tree, chosen), [tree, chosen]);
  const [activeKey, setActiveKey] = useState<string>();
  const active = Math.max(
    rows.findIndex(({ node }) => node.key === activeKey),
    0,
  );
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: (index) => (rows[index]?.level === 1 ? SECTION_HEIGHT : ROW_HEIGHT),
    getItemKey: useMemo(() => (index: number) => rows[index]?.node.key ?? index, [rows]),
    overscan: 12,
  });

  // An item that several events make up leads to each of them in turn. Instructions and tools are read in their blocks.
  const follow = ({ kind, events, block }: ContentItem): void => {
    const seq = events[(events.indexOf(address.event ?? 0) + 1) % events.length];
    const isOfFront = kind === "instructions" || kind === "tools";
    if (seq !== undefined && !isOfFront) go({ event: seq, block: null }, "replace");
    else if (block !== null) go({ tab: "blocks", block, event: null });
  };
  const press = ({ node, isOpen, isTail }: ContentRow): void => {
    setActiveKey(isTail ? node.children[0]?.key : node.key);
    if (node.item) follow(node.item);
    else if (isOpen !== undefined) choices.set({ ...chosen, [node.key]: !isOpen });
  };
  const moveTo = (index: number): void => {
    if (!rows[index]) return;
    setActiveKey(rows[index].node.key);
    list.scrollToIndex(index);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const row = rows[active];
    if (!row || event.metaKey || event.ctrlKey || event.altKey) return;
    const actions: Record<string, () => void> = {
      ArrowDown: () => moveTo(active + 1),
      ArrowUp: () => moveTo(active - 1),
      Home: () => moveTo(0),
      End: () => moveTo(rows.length - 1),
      ArrowRight: () => (row.isOpen === false ? press(row) : moveTo(row.isOpen ? active + 1 : active)),
      ArrowLeft: () => (row.isOpen ? press(row) : moveTo(rows.findIndex(({ node }) => node.key === row.parent))),
      Enter: () => press(row),
      " ": () => press(row),
    };
    if (!Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]?.();
  };

  const largest = Math.max(1, ...tree.map(({ tokens }) => tokens));
  const shown = list.getVirtualItems();
  return (
    <div
      ref={scroller}
      className="pane-body contents-tree"
      role="tree"
      aria-label="Contents of the request"
      aria-activedescendant={shown.some(({ index }) => index === active) ? `${id}${active}` : undefined}
      tabIndex={0}
      onKeyDown={onKeyDown}
    >
      <div role="presentation" style={{ position: "relative", height: list.getTotalSize() }}>
        {shown.map(({ key, index, start, size }) => {
          const row = rows[index];
          if (!row) return null;
          const isLit = address.event !== null && !row.isOpen && holdsEvent(row.node, address.event);
          return (
            // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the tree keeps the focus and takes the keys, since a row that scrolls away is unmounted.
            <div
              key={key}
              id={`${id}${index}`}
              className="entry content-row"
              role="treeitem"
              aria-level={row.level}
              aria-posinset={row.place}
              aria-setsize={row.siblings}
              aria-expanded={row.isOpen}
              aria-current={isLit}
              data-active={index === active}
              data-content={row.node.group}
              data-leads={row.isOpen !== undefined || typeof row.node.item?.block === "number"}
              style={{ top: start, height: size }}
              onClick={() => press(row)}
            >
              <RowWords row={row} largest={largest} />
            </div>
          );
        })}
      </div>
    </div>
  );
}
