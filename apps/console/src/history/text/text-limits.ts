const LONGEST_MARKDOWN = 40_000;
/** The parser's time grows with the square of the marks in one paragraph, and its stack with the depth of a list. */
const MOST_MARKS_IN_PARAGRAPH = 600;
const MOST_MARKS = 8000;
const MARK = /[*_~[\]|]|`+/g;
const DEEPLY_NESTED = /^(?:[ \t]*(?:>|[-*+][ \t]|\d{1,9}[.)][ \t])){12}|^[ \t]{120}/m;
/** An address is searched for at each place of a word, as far as its end. */
const LONG_WORD = /(?<!\S)\S{2000}/;
const ANY_MARKDOWN = /[*`|]|~~|\]\(|https?:\/\/|(?:^|\s)_|^ *(?:[-+>#]|\d+[.)])/m;

/** Whether a text has any Markdown, and can be parsed without holding up the page. Any other is shown as it stands. */
export function suitsMarkdown(text: string): boolean {
  if (text.length > LONGEST_MARKDOWN || DEEPLY_NESTED.test(text) || LONG_WORD.test(text)) return false;
  const marks = text.split(/\n[ \t]*\n/).map((paragraph) => paragraph.match(MARK)?.length ?? 0);
  const total = marks.reduce((sum, count) => sum + count, 0);
  return ANY_MARKDOWN.test(text) && total <= MOST_MARKS && marks.every((count) => count <= MOST_MARKS_IN_PARAGRAPH);
}

const CHARS_A_LINE = 80;

/** The start of a text that fills about `lines` lines. It is the whole text where little would be left to hide. */
export function openingOf(text: string, lines: number): string {
  const room = lines * CHARS_A_LINE;
  const written = text.slice(0, 2 * room).split("\n");
  if (text.length <= 1.5 * room && written.length <= 1.5 * lines) return text;
  const start = written.slice(0, lines).join("\n");
  if (start.length <= room) return start.trimEnd();
  const breaks = [start.lastIndexOf("\n", room), start.lastIndexOf(" ", room)];
  return start.slice(0, breaks.find((at) => at > room / 2) ?? room).toWellFormed();
}
