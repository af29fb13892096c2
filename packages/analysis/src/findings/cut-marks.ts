import { PROFILES } from "@context-lab/profiles";

// A transcript does not say which agent wrote it, so every result is read with the marks of every profile.
const KNOWN_MARKS = PROFILES.flatMap(({ cutMarks = [] }) => cutMarks);

/** The marks that other agents leave where they cut. The word alone is not one. */
const CUT = new RegExp(
  [
    String.raw`(?!(?<=[\w\])])[\[<(]truncated[\]>)]|(?<=\b(if|while) )\()[\[<(]\s*(\.\.\.|…)?\s*((tool )?(output|content|result|response|text|file) (was |has been |is )?)?(truncated|clipped)\b[^\]>)\n]{0,80}[\]>)]`,
    String.raw`[\[<(]\s*(\.\.\.|…)?\s*omitted \d[^\]>)\n]{0,60}[\]>)]`,
    String.raw`(\.\.\.|…|\[)\s*\(?\d[\d,]* (more )?(tokens|lines|chars|characters|bytes) (truncated|omitted|elided)`,
    String.raw`^(warning: )?(truncated output|output truncated)\b`,
    String.raw`(\.\.\.|…) ?truncated\.*$`,
  ].join("|"),
  "gim",
);

/** Each of those marks has one of these words, which are found many times faster. */
const CUT_WORD = /truncated|clipped|omitted|elided/i;

/** A line that a read tool or a search numbered is the file's own. */
const NUMBERED = /^\s*(\d+(→|\t|\| ?|: )|[\w./-]+:\d+:)/;
const COMMENT = /(^|\s)(\/\/|\/\*|#|<!--)\s|^\s*\*\s/;

/** Source code speaks of cuts in its comments, and writes marks in its strings. An agent's own mark has figures, or ends the text. */
function isInSource(text: string, mark: RegExpExecArray): boolean {
  const end = mark.index + mark[0].length;
  const lead =
    text
      .slice(Math.max(0, mark.index - 200), mark.index)
      .split("\n")
      .at(-1) ?? "";
  const rest = text.slice(end, end + 200).split("\n")[0] ?? "";
  if (/\d/.test(mark[0])) return /["'`](\\n|[\s.…])*$/.test(lead) && /^[\s.…\])]*(\\n)*["'`]/.test(rest);
  if (/(\.\.\.|…) ?$/.test(lead) && rest.trim() === "") return false;
  const isString = /[=(+,] ?f?["'`][^"'`]*$/.test(lead) && /^[^"'`]*["'`]/.test(rest) && !/^\s*[[{]/.test(text);
  return NUMBERED.test(lead) || COMMENT.test(lead) || isString || (mark[0].startsWith("(") && /\w $/.test(lead));
}

export function cutMarkIn(text: string): RegExpExecArray | null {
  for (const known of KNOWN_MARKS) {
    const mark = known.exec(text);
    if (mark && !isInSource(text, mark)) return mark;
  }
  if (!CUT_WORD.test(text)) return null;
  for (const mark of text.matchAll(CUT)) if (!isInSource(text, mark)) return mark;
  return null;
}
