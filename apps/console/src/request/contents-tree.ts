import { CONTENT_GROUPS, type ContentGroup, type ContentItem, type ContentKind, groupOf } from "@context-lab/analysis";
import { figure, plural } from "@context-lab/core";

/** A line of the Contents tab. It has either an item or the nodes below it, or neither while the names are not known. */
export interface ContentNode {
  /** The same in every request, so that what was opened stays open from round to round. */
  key: string;
  name: string;
  detail?: string | undefined;
  tokens: number;
  group: ContentGroup;
  item?: ContentItem;
  children: ContentNode[];
}

type Division = (items: ContentItem[], key: string) => ContentNode[];

function itemDetail({ kind, blocks, entries, calls, deferred }: ContentItem): string | undefined {
  // Tokenizers differ, so this part grows with the rest even where nothing more is missing.
  if (kind === "unknown") return "with our estimate's error";
  const use = calls === undefined ? undefined : calls === 0 ? "never called" : plural(calls, "call");
  const isRepeated = blocks > 1 && kind !== "reply" && kind !== "reasoning" && kind !== "instructions";
  const facts = [
    entries && `${figure(entries)} listed`,
    use,
    deferred && "deferred",
    isRepeated && `${figure(blocks)} times`,
  ];
  return facts.filter(Boolean).join(", ") || undefined;
}

const byName: Division = (items, key) =>
  items.map((item) => ({
    key: `${key}/${item.kind} ${item.tool} ${item.name}`,
    name: item.name,
    detail: itemDetail(item),
    tokens: item.tokens,
    group: groupOf(item.kind),
    item,
    children: [],
  }));

function branch(key: string, name: string, children: ContentNode[], detail?: string): ContentNode {
  const tokens = children.reduce((sum, child) => sum + child.tokens, 0);
  const group = children[0]?.group ?? "unknown";
  return { key, name, detail, tokens, group, children: children.toSorted((a, b) => b.tokens - a.tokens) };
}

/** A branch for each name that `nameOf` gives. An item for which it gives none stands by itself. */
function by(nameOf: (item: ContentItem) => string | undefined, detailOf?: (items: ContentItem[]) => string): Division {
  return (items, key) => {
    const named = new Map<string | undefined, ContentItem[]>();
    for (const item of items) {
      const own = named.get(nameOf(item)) ?? [];
      named.set(nameOf(item), own);
      own.push(item);
    }
    return [...named].flatMap(([name, own]) =>
      name === undefined
        ? byName(own, key)
        : branch(`${key}/${name}`, name, byName(own, `${key}/${name}`), detailOf?.(own)),
    );
  };
}

function useOfTools(tools: ContentItem[]): string {
  const unused = tools.filter(({ calls }) => calls === 0).length;
  if (unused === 0) return figure(tools.length);
  return `${figure(tools.length)}, ${unused === tools.length ? "none called" : `${figure(unused)} never called`}`;
}

const byServer = by(({ tool, server }) => tool && (server ? `MCP ${server}` : "The agent's tools"), useOfTools);

const MESSAGE_NAMES: Partial<Record<ContentKind, string>> = {
  prompt: "Prompts",
  reply: "Replies",
  reasoning: "Reasoning",
  call: "Tool calls",
  media: "Images and attachments",
};

const FEW_RESULTS = 8;

const byTool = by(
  ({ tool, server }) => (server ? `MCP ${server}` : tool),
  (items) =>
    plural(
      items.reduce((sum, { blocks }) => sum + blocks, 0),
      "result",
    ),
);

const byToolIfMany: Division = (items, key) =>
  items.length > FEW_RESULTS && new Set(items.map(({ tool }) => tool)).size > 1
    ? byTool(items, key)
    : byName(items, key);

const SECTIONS: { name: string; kinds: ContentKind[]; divide: Division }[] = [
  { name: "Instructions", kinds: ["instructions"], divide: byName },
  { name: "Tools", kinds: ["tools"], divide: byServer },
  { name: "Rules and skills", kinds: ["rules", "skills"], divide: byName },
  { name: "Summary", kinds: ["summary"], divide: byName },
  {
    name: "Messages and reasoning",
    kinds: ["prompt", "reply", "reasoning", "call", "media"],
    divide: by(({ kind }) => MESSAGE_NAMES[kind]),
  },
  { name: "Results", kinds: ["result"], divide: byToolIfMany },
  { name: "Injected", kinds: ["injected"], divide: byName },
];

export function contentTree(items: readonly ContentItem[]): ContentNode[] {
  const sections = SECTIONS.flatMap(({ name, kinds, divide }) => {
    const children = divide(
      items.filter(({ kind }) => kinds.includes(kind)),
      name,
    );
    const [only] = children;
    if (children.length === 1 && only?.name === name) return only;
    return only ? branch(name, name, children) : [];
  });
  // What is not on record is mostly the instructions and tools, so it stands where those would, as in the timeline.
  const unknown = items.filter(({ kind }) => kind === "unknown");
  return [...byName(unknown, ""), ...sections];
}

/** For a request that is too long to be built just to be looked at. `tokens` are in the order of `CONTENT_GROUPS`. */
export function groupTree(tokens: readonly number[]): ContentNode[] {
  return CONTENT_GROUPS.flatMap(({ id, label }, at) =>
    tokens[at] ? [{ key: id, name: label, tokens: tokens[at], group: id, children: [] }] : [],
  );
}

export interface ContentRow {
  node: ContentNode;
  level: number;
  /** Its place among the rows beside it, from 1, and their number. */
  place: number;
  siblings: number;
  /** Undefined for a row with nothing below it. */
  isOpen: boolean | undefined;
  /** It stands for the rest of a long list. */
  isTail: boolean;
  parent: string | null;
}

const LISTED_AT_FIRST = 4;
/** A branch with this share of the request is open at first, if it is a section or the tool with the most results. */
const OPEN_SHARE = 0.15;

/** The rows on screen. `chosen` says, by key, what the user has opened or closed. An opened tail is its list shown whole. */
export function treeRows(tree: readonly ContentNode[], chosen: Readonly<Record<string, boolean>>): ContentRow[] {
  const total = tree.reduce((sum, { tokens }) => sum + tokens, 0);
  const rows: ContentRow[] = [];
  const add = (nodes: readonly ContentNode[], level: number, parent: string | null): void => {
    const tailKey = `${parent}/…`;
    const folds = parent !== null && nodes.length > LISTED_AT_FIRST + 1 && !chosen[tailKey];
    const shown = folds ? nodes.slice(0, LISTED_AT_FIRST) : nodes;
    const siblings = shown.length + (folds ? 1 : 0);
    for (const [at, node] of shown.entries()) {
      const isLarge = node.tokens >= total * OPEN_SHARE && (level === 1 || (at === 0 && node.group === "results"));
      const isOpen = node.children.length > 0 ? (chosen[node.key] ?? (isLarge || node.group === "rules")) : undefined;
      rows.push({ node, level, place: at + 1, siblings, isOpen, isTail: false, parent });
      if (isOpen) add(node.children, level + 1, node.key);
    }
    if (!folds) return;
    const rest = nodes.slice(LISTED_AT_FIRST);
    const node = branch(tailKey, `${figure(rest.length)} more`, rest);
    rows.push({ node, level, place: siblings, siblings, isOpen: false, isTail: true, parent });
  };
  add(tree, 1, null);
  return rows;
}

export function holdsEvent({ item, children }: ContentNode, seq: number): boolean {
  // All tools are declared by one event, which would light every one of them.
  if (item) return !(item.kind === "tools" && item.tool) && item.events.includes(seq);
  return children.some((child) => holdsEvent(child, seq));
}
