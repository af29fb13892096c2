import { FENCE, LIST_MARK, splitSentences } from "./sentences.ts";

export interface Rule {
  /** On one line, and without a list's mark. */
  text: string;
  /** The line of the file on which its item or paragraph begins, from 1. */
  line: number;
  /** The nearest heading above it. */
  heading: string | null;
}

const FRONT_MATTER = /^---\n[\s\S]*?\n---(?=\n|$)/;
const COMMENT = /<!--[\s\S]*?(?:-->|$)/g;
const HEADING = /^ {0,3}#{1,6}\s+(.*)/;
const TABLE_ROW = /^\s*\|/;
/** A line across the page, the line under a table's head, or a tag that stands alone. */
const NO_TEXT = /^[\s|:=*_-]*$|^\s*<\/?[\w-]+>\s*$/;

function blanked(text: string): string {
  return text.replace(/[^\n]/g, "");
}

/**
 * Splits a rule file, such as AGENTS.md, into its rules. A list item, a table's row and a line of code are each one rule, and a
 * paragraph gives one for each sentence. Headings, front matter, comments and the head of a table are none.
 */
export function splitRules(file: string): Rule[] {
  const lines = file.replace(/\r\n?/g, "\n").replace(FRONT_MATTER, blanked).replace(COMMENT, blanked).split("\n");
  const blocks: (Rule & { isParagraph: boolean })[] = [];
  let heading: string | null = null;
  let isFenced = false;
  let open: Rule | undefined;
  for (const [at, line] of lines.entries()) {
    const next = lines[at + 1] ?? "";
    const isUnderlined = !open && !LIST_MARK.test(line) && /^(?:={3,}|-{3,})\s*$/.test(next) && line.trim() !== "";
    const title: string | undefined = isFenced
      ? undefined
      : (HEADING.exec(line)?.[1] ?? (isUnderlined ? line : undefined));
    const isTableHead = TABLE_ROW.test(line) && TABLE_ROW.test(next) && NO_TEXT.test(next);
    if (FENCE.test(line)) isFenced = !isFenced;
    if (title !== undefined) heading = title.trim();
    if (FENCE.test(line) || title !== undefined || isTableHead || NO_TEXT.test(line)) {
      open = undefined;
      continue;
    }
    const standsAlone = isFenced || TABLE_ROW.test(line);
    const isItem = !isFenced && LIST_MARK.test(line);
    const text = isFenced ? line : line.replace(LIST_MARK, "").replace(/^\s*>\s?/, "");
    if (open && !standsAlone && !isItem) {
      open.text += ` ${text}`;
      continue;
    }
    const block = { text, line: at + 1, heading, isParagraph: !standsAlone && !isItem };
    blocks.push(block);
    open = standsAlone ? undefined : block;
  }
  return blocks.flatMap(({ text, isParagraph, ...place }) =>
    (isParagraph ? splitSentences(text, text.length) : [text.replace(/\s+/g, " ").trim()])
      .filter((rule) => /[\p{L}\d]/u.test(rule))
      .map((rule) => ({ text: rule, ...place })),
  );
}
