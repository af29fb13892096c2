import { foldText } from "./fold-text.ts";

// A loose form is a text as a person reads it, without what only dresses it. Operators, signs and digits always stay.

const ENTITIES: Readonly<Record<string, string>> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'", nbsp: " " };
// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colour codes begin with ESC.
const COLOUR_CODE = /\x1b\[[\d;]*m/g;

/** Escapes of any depth, whether or not the text around them is whole JSON. */
function withoutEscapes(text: string): string {
  return text
    .replace(/\\+(u[\da-f]{4}|[nrt"'/_*]|)/gi, (_all, escaped: string) => {
      if (escaped.length > 1) return String.fromCharCode(Number.parseInt(escaped.slice(1), 16));
      if (escaped === "n") return "\n";
      if (escaped === "t") return "\t";
      if (escaped === "r") return "";
      return /^[NRT]?$/.test(escaped) ? `\\${escaped}` : escaped;
    })
    .replace(/&(lt|gt|amp|quot|apos|nbsp);/g, (all, name: string) => ENTITIES[name] ?? all)
    .replace(/&#(\d{1,5}|x[\da-f]{1,5});/gi, (_all, code: string) => String.fromCodePoint(Number(`0${code}`)))
    .replace(COLOUR_CODE, "");
}

/**
 * A number as `cat -n`, `nl`, `grep -n` or an agent's read tool writes it before a line. A blank line may have no separator.
 * The hour of `10:30` and the year of `2023-01` are no such numbers.
 */
const NUMBERED = /^(?:[\w./-]{1,200}?[:-]| *L?)(\d{1,9})(\t|→|:(?!\d\d) ?|-(?!\d\d)| ?[|│] ?| {2}|$)/;

/** The first line of a listing may follow the quote or the tag that opens it. */
const FIRST_NUMBER = /(?<=[:[,] ?"|\w>)(?= *\d{1,9}(\t|→|: | ?\|))/g;

/** A number is a line's only where the line before or after it counts on. */
export function withoutLineNumbers(lines: readonly string[]): string[] {
  const heads = lines.map((line) => NUMBERED.exec(line));
  return lines.map((line, at) => {
    const head = heads[at];
    const countsOn = (step: number): boolean => {
      const other = heads[at + step];
      return Number(other?.[1]) === Number(head?.[1]) + step && Boolean(other?.[2] || head?.[2]);
    };
    return head && (countsOn(-1) || countsOn(1)) ? line.slice(head[0].length) : line;
  });
}

const MARGIN = /^\s*(?:(?:>(?: |$|(?=>)))+|(?:\/\/+|#+|--)(?: |$))/;
/** A block comment of which each line begins with a star. Anywhere else, a star at the start of a line may multiply. */
const STARRED_COMMENT = /\/\*[^\n]{0,300}(?:\n[ \t]*\*(?!\/)[^\n]*)+/g;

function withoutStars(text: string): string {
  return text.replace(STARRED_COMMENT, (comment) => comment.replace(/\n[ \t]*\*/g, "\n"));
}

/** The margin of a block quote or a comment. A single `>` in running text may be an operator that was wrapped, so it stays. */
function withoutMargins(lines: readonly string[]): string[] {
  return lines.map((line, at) => {
    const before = lines[at - 1] ?? "";
    const isBlock = /(^|:)\s*$/.test(before.slice(-80)) || MARGIN.test(before) || MARGIN.test(lines[at + 1] ?? "");
    return isBlock ? line.replace(MARGIN, "") : line;
  });
}

const LINK = /(?<![\w\])])!?\[([^[\]]{1,300})\]\((?:[^()\s]|\([^()\s]{0,200}\)){0,2000}(?: "[^"\n]{0,200}")?\)/g;
/** Its text begins with a word, or `[1][0]` would be one. */
const REFERENCE_LINK = /(?<![\w\])!]|= ?)\[(`?\p{L}{2}[^[\]]{0,300})\]\[[\w -]{0,80}\]/gu;
const EMPHASIS_TAG = /<(b|i|em|strong|code)>([^<]{1,600})<\/\1>/g;
/** Marks that touch a word or a path on their outer side are operators, globs or parts of a name. */
const EMPHASIS = /(?<![\w*~)\]/.\\])(\*{1,3}|_{1,3}|~~)(?=[^\s*_~/.,])([^\0]{0,600}?[^\s*_~/\\])\1(?![a-z\d(/])/gi;
/** Two stars are seldom anything but bold, so they may hold a path or a flag. Between two slashes they are a glob. */
const BOLD = /(?<![\w*)\]])(?!(?<=\/)\*\*\/)\*\*(?=\S)([^*\n]{0,300}[^\s*])\*\*(?![\w*(]|(?<=\/\*\*)\/)/g;
/** Bold may end inside a word, or at the colon of a label. */
const BOLD_START = /(?<![\w*)\]/])\*\*([\p{L}\d]{1,40}:?)\*\*(?=\p{L})/gu;

function withoutMarkdown(text: string, keepsNames: boolean): string {
  const plain = (all: string, mark: string, inner: string): string =>
    keepsNames && mark.startsWith("__") && !inner.includes(" ") ? all : inner;
  return text
    .replace(LINK, "$1")
    .replace(REFERENCE_LINK, "$1")
    .replace(EMPHASIS_TAG, "$2")
    .replace(BOLD, "$1")
    .replace(BOLD_START, "$1")
    .replace(/<(https?:[^\s<>]{1,2000})>/g, "$1")
    .replace(EMPHASIS, plain)
    .replace(EMPHASIS, plain);
}

/** Code and JSON are spaced as their writer likes. A space between numbers stays, since `1, 000` is not `1,000`. */
const SPACE_AT_PUNCTUATION = /(?<=[,:;={}[\]()])(?!(?<=\d[,:]) \d) | (?=[,:;={}[\]()])/g;

function finish(text: string): string {
  const bare = text.replace(/["'`‘’“”«»„\u00ad\u200b\ufeff]/g, "").replace(/[‐‑–—−]/g, "-");
  return foldText(bare).replace(SPACE_AT_PUNCTUATION, "");
}

/** What someone typed, loosened. Its numbers and margins stay, and so does a name such as `__init__`. */
export function looseQuery(text: string): string {
  return finish(withoutMarkdown(withoutEscapes(text), true)).trim();
}

/** The ways in which a person may read a text: with the numbers and margins of its lines, and without. */
export function looseReadings(text: string): string[] {
  const plain = withoutEscapes(text).replaceAll("\r\n", "\n");
  const lines = withoutLineNumbers(plain.replace(FIRST_NUMBER, "\n").split("\n"));
  const bare = withoutStars(withoutMargins(lines).join("\n"));
  // `__init__` may be a name or a word in bold.
  const ways = plain.includes("__") ? [false, true] : [false];
  return [...new Set([plain, bare])].flatMap((reading) =>
    ways.map((keepsNames) => finish(withoutMarkdown(reading, keepsNames))),
  );
}
