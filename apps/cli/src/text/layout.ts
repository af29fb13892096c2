import { excerpt, figure } from "@context-lab/core";

export type Tone = "bold" | "dim" | "red" | "yellow";
export type Span = string | { text: string; tone: Tone };
/** Colour stays apart from the text until it is printed, so that stored text can bring none of its own. */
export type Line = string | Span[];

/** How much room an answer has. Either may be infinite. */
export interface Room {
  /** The columns of a line. */
  width: number;
  /** The items of a list that is part of a longer answer. */
  most: number;
}

export interface Column {
  head: string;
  isNumber?: boolean;
}

/** The longest that a stored text gets in a cell, however wide the line may be. */
const CELL_CHARS = 200;
const LEAST_WIDTH = 20;
const GAP = "  ";
const WIDE =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}\u3000-\u303f\u30fc\uff01-\uff60]/u;
const NO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/u;

export function toned(tone: Tone, text: string): Span {
  return { text, tone };
}

export function plain(line: Line | Span): string {
  return [line]
    .flat()
    .map((span) => (typeof span === "string" ? span : span.text))
    .join("");
}

function widthOfChar(char: string): number {
  if (NO_WIDTH.test(char)) return 0;
  return WIDE.test(char) ? 2 : 1;
}

/** The columns that a text takes in a terminal. */
export function widthOf(text: string): number {
  return [...text].reduce((sum, char) => sum + widthOfChar(char), 0);
}

/** A text on one line of at most `width` columns. */
export function fitted(text: string, width: number): string {
  const line = excerpt(text, CELL_CHARS);
  if (widthOf(line) <= width) return line;
  let kept = "";
  let used = 1;
  for (const char of line) {
    used += widthOfChar(char);
    if (used > width) break;
    kept += char;
  }
  return `${kept.trimEnd()}…`;
}

/** Breaks a text between words, and indents each line. A word that is wider than a line, such as a link, stays whole. */
export function wrapped(text: string, indent: number, width: number): string[] {
  const room = Math.max(width - indent, LEAST_WIDTH);
  const lines: string[] = [];
  let used = 0;
  for (const word of text.split(/\s+/).filter(Boolean)) {
    used += 1 + widthOf(word);
    if (lines.length > 0 && used <= room) lines.push(`${lines.pop()} ${word}`);
    else {
      lines.push(`${" ".repeat(indent)}${word}`);
      used = widthOf(word);
    }
  }
  return lines;
}

function withText(span: Span, change: (text: string) => string): Span {
  return typeof span === "string" ? change(span) : { ...span, text: change(span.text) };
}

/** Aligned columns under their heads. The last column takes the room that is left, and is cut to it. */
export function table(columns: readonly Column[], rows: readonly Span[][], width: number, indent = 0): Line[] {
  const all = [columns.map(({ head }) => toned("dim", head)), ...rows].map((row) =>
    row.map((cell) => withText(cell, (text) => excerpt(text, CELL_CHARS))),
  );
  const widths = columns
    .slice(0, -1)
    .map((_, at) => all.reduce((widest, row) => Math.max(widest, widthOf(plain(row[at] ?? ""))), 0));
  const left = widths.reduce((rest, each) => rest - each - GAP.length, width - indent);
  const laidOut = (text: string, at: number): string => {
    const columnWidth = widths[at];
    if (columnWidth === undefined) return fitted(text, Math.max(left, LEAST_WIDTH / 2));
    const padding = " ".repeat(columnWidth - widthOf(text));
    return `${columns[at]?.isNumber ? padding + text : text + padding}${GAP}`;
  };
  return all.map((row) => [" ".repeat(indent), ...row.map((cell, at) => withText(cell, (text) => laidOut(text, at)))]);
}

/** The line that ends a list which was cut to `most` items, if it was. */
export function andMore(count: number, { most }: Room): Line[] {
  return count > most ? [[toned("dim", `  and ${figure(count - most)} more, which --all lists`)]] : [];
}

/** Joins the groups of lines that are not empty, with a blank line between them. */
export function paragraphs(...groups: (readonly Line[])[]): Line[] {
  return groups.filter((group) => group.length > 0).flatMap((group, at) => (at > 0 ? ["", ...group] : group));
}
