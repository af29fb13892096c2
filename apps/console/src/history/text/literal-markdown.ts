import { CITATION } from "@context-lab/request";

/** As much of a node of remark's syntax tree as is read here. */
interface TreeNode {
  type: string;
  position?: { start: { offset?: number }; end: { offset?: number } };
  children?: TreeNode[];
  value?: string;
  url?: string;
  title?: string | null;
  lang?: string | null;
  meta?: string | null;
  data?: object;
}
type Transformer = (tree: TreeNode, file: { toString(): string }) => void;

/**
 * The constructs that would hide what was written: a tag, a line such as `[x]: y`, the backslashes of a path or a
 * pattern, an entity, and the row of dashes under a line of output.
 */
const DISABLED = [
  "htmlFlow",
  "htmlText",
  "definition",
  "gfmFootnoteDefinition",
  "gfmFootnoteCall",
  "gfmPotentialFootnoteCall",
  "characterEscape",
  "characterReference",
  "hardBreakEscape",
  "setextUnderline",
];

const SAFE_LINK = /^(https?:\/\/|mailto:)/i;
const PART_OF_NAME = /[\w/]/;

function offsetsOf({ position }: TreeNode): [number, number] {
  return [position?.start.offset ?? 0, position?.end.offset ?? 0];
}

function text(value: string): TreeNode {
  return { type: "text", value };
}

/** Stars and underscores in `__init__`, `2*3*4` or a pair of globs are no emphasis. */
function isAccidental(source: string, [start, end]: [number, number]): boolean {
  const written = source.slice(start, end);
  if (written.startsWith("_")) return !/\s/.test(written);
  const touchesName = PART_OF_NAME.test(source[start - 1] ?? "") || /\w/.test(source[end] ?? "");
  const endsInGlob = /(\/|\W\.)\*+$/.test(written);
  return touchesName || endsInGlob;
}

function withCitations(value: string): TreeNode[] {
  return value
    .split(CITATION)
    .map((piece, place) =>
      place % 2 === 0
        ? text(piece)
        : { type: "emphasis", data: { hName: "cite" }, children: [{ type: "text", value: `[[S:${piece}]]` }] },
    );
}

/** What takes a node's place, so that all of its source can still be read. */
function literally(node: TreeNode, source: string): TreeNode[] {
  const offsets = offsetsOf(node);
  const written = (): string => source.slice(...offsets);
  const { value = "", url = "", children = [] } = node;
  switch (node.type) {
    case "text":
      return withCitations(value);
    case "emphasis":
    case "strong": {
      const mark = (source[offsets[0]] ?? "").repeat(node.type === "strong" ? 2 : 1);
      return isAccidental(source, offsets) ? [text(mark), ...children, text(mark)] : [node];
    }
    case "image":
      return [text(written())];
    case "link": {
      if (SAFE_LINK.test(url)) return node.title ? [node, text(` “${node.title}”`)] : [node];
      // An agent links to a file by its path. Where the label only repeats the file's name, the path says it all.
      const label = children.length === 1 ? children[0]?.value : undefined;
      if (label && !node.title && url.startsWith("/") && url.replace(/:\d+$/, "").endsWith(`/${label}`))
        return [{ type: "inlineCode", value: url }];
      // Anything else, such as `handlers[name](event)`, may be no link at all.
      return [text(written())];
    }
    case "table": {
      // Markdown drops the cells of a row that is longer than the head.
      const columns = children[0]?.children?.length ?? 0;
      const isRagged = children.some((row) => (row.children?.length ?? 0) > columns);
      return isRagged ? [{ type: "code", value: written() }] : [node];
    }
    case "code": {
      const info = [node.lang, node.meta].filter(Boolean).join(" ");
      // A language's name says nothing that the code does not. Anything more on the fence's line was meant to be read.
      return /^[\w+#-]*$/.test(info) ? [node] : [{ ...node, value: `${info}\n${value}` }];
    }
    case "listItem": {
      // Markdown would renumber a list, and give the `+` and `-` lines of a diff the same bullet.
      const [, number, bullet] = /^\s*(?:(\d+)|(\S))/.exec(source.slice(offsets[0], offsets[0] + 20)) ?? [];
      return [{ ...node, data: { hProperties: number ? { value: number } : { dataBullet: bullet } } }];
    }
    default:
      return [node];
  }
}

function keepLiteral(node: TreeNode, source: string): void {
  if (!node.children) return;
  for (const child of node.children) keepLiteral(child, source);
  node.children = node.children.flatMap((child) => literally(child, source));
}

/** A remark plugin for text that may not have been meant as Markdown. It drops nothing, and links only to the web and to mail. */
export function literalMarkdown(this: { data(): object }): Transformer {
  const data: { micromarkExtensions?: unknown[] } = this.data();
  data.micromarkExtensions = [...(data.micromarkExtensions ?? []), { disable: { null: DISABLED } }];
  return (tree, file) => keepLiteral(tree, String(file));
}
