import { isConstraint } from "./content-words.ts";

export interface Sentence {
  /** On one line, and without a list's mark. */
  text: string;
  /** It is the one line that stands for a pasted log or listing. */
  isPasted: boolean;
}

export const FENCE = /^\s*(?:```|~~~)/;
export const LIST_MARK = /^\s*(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?/;
const HEADING_OR_QUOTE = /^\s*(?:#{1,6}|>)\s+/;
const SENTENCE_END =
  /(?<=[.!?]["'”)*]{0,2})(?<!\b(?:e\.g|i\.e|etc|vs|cf|Mrs?|Ms|Dr|approx)\.|(?:^|\s)\d{1,2}\.(?= \p{Lu}\p{L}+ \d{4}))\s+|(?<=[。！？])/u;
const MACHINE_LINE =
  /^(?:\s{4}|\t|\s*(?:[[{}<$|]|\d{1,4}[-:/.]\d|at \S+[ :(]|File "|(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b))|[;{}]\s*$/;
const TROUBLE = /\b(?:error|fatal|fail(?:ed|ure)?|exception|panic)\b/i;
/** A shorter run of such lines is more likely a setting or a command that the person means word for word. */
const FEWEST_PASTED_LINES = 6;
const LONGEST_SENTENCE = 1000;

function shapeOf(line: string): string {
  return line.trimStart().slice(0, 12).replace(/\d+/g, "0").split(" ")[0] ?? "";
}

/** For each line, whether a program seems to have written it. The lines of a log that read as prose still all begin alike. */
function machineLines(lines: readonly string[]): boolean[] {
  const shapes = lines.map(shapeOf);
  const counts = new Map<string, number>();
  for (const shape of shapes) counts.set(shape, (counts.get(shape) ?? 0) + 1);
  let isFenced = false;
  return lines.map((line, at) => {
    if (FENCE.test(line)) isFenced = !isFenced;
    if (isFenced || FENCE.test(line)) return true;
    if (LIST_MARK.test(line) || HEADING_OR_QUOTE.test(line)) return false;
    if (MACHINE_LINE.test(line)) return true;
    const isRepeated = (counts.get(shapes[at] ?? "") ?? 0) >= 2 * FEWEST_PASTED_LINES;
    return isRepeated && !isConstraint(line.slice(0, 12));
  });
}

function tidy(text: string, longest = LONGEST_SENTENCE): string {
  return text.slice(0, longest).replace(/\s+/g, " ").trim().toWellFormed();
}

/** The sentences of one paragraph or list item. */
export function splitSentences(paragraph: string, longest = LONGEST_SENTENCE): string[] {
  return paragraph
    .split(SENTENCE_END)
    .map((sentence) => tidy(sentence, longest))
    .filter((sentence) => /[\p{L}\d]/u.test(sentence));
}

/** Joins the lines of a paragraph that was wrapped by hand. */
function unwrapped(lines: readonly string[]): string[] {
  const paragraphs: string[] = [];
  let previous = "";
  for (const line of lines) {
    const goesOn = previous.length > 50 && !/[.!?:]\s*$/.test(previous) && /^\s*\p{Ll}/u.test(line);
    paragraphs.push(goesOn ? `${paragraphs.pop()} ${line}` : line.replace(LIST_MARK, "").replace(HEADING_OR_QUOTE, ""));
    previous = line;
  }
  return paragraphs;
}

/** What a person wrote, sentence by sentence. A pasted log or listing gives one line: its first error, or else its first. */
export function sentencesIn(prompt: string): Sentence[] {
  const lines = prompt.split(/\r\n?|\n/).filter((line) => line.trim() !== "");
  const isMachine = machineLines(lines);
  const sentences: Sentence[] = [];
  for (let from = 0, to = 0; from < lines.length; from = to) {
    while (to < lines.length && isMachine[to] === isMachine[from]) to++;
    const run = lines.slice(from, to).filter((line) => !FENCE.test(line));
    if (isMachine[from] && run.length >= FEWEST_PASTED_LINES) {
      sentences.push({ text: tidy(run.find((line) => TROUBLE.test(line)) ?? run[0] ?? ""), isPasted: true });
    } else {
      for (const text of unwrapped(run).flatMap((paragraph) => splitSentences(paragraph)))
        sentences.push({ text, isPasted: false });
    }
  }
  return sentences;
}
