import type { Word } from "./shell-syntax.ts";
import type { FileRead, Printed } from "./use.ts";

/** What `echo` or `printf` prints, where its words say so. Null for other programs, and for a text that could not mark a place. */
export function spelledOut(program: string, words: readonly Word[]): string | null {
  if (!words.every(({ isLiteral }) => isLiteral)) return null;
  const [first = "", ...rest] = words.map(({ text }) => text);
  let text = "";
  if (program === "echo" && !/^-[neE]+$/.test(first)) text = `${[first, ...rest].join(" ")}\n`;
  if (program === "printf" && first.split("%s").length === rest.length + 1 && !/%[^s]/.test(first))
    text = first.replaceAll("\\n", "\n").replaceAll("%s", () => rest.shift() ?? "");
  // Shells differ in what they make of a backslash.
  return text.endsWith("\n") && !text.includes("\\") ? text : null;
}

/** Neighbouring texts are joined. Blank lines alone cannot be found among a file's own. */
function joined(printed: readonly Printed[]): Printed[] {
  const all: Printed[] = [];
  for (const each of printed) {
    const last = all.at(-1);
    if (typeof each === "string" && typeof last === "string") all[all.length - 1] = last + each;
    else all.push(each);
  }
  return all.map((each) => (typeof each === "string" && each.trim() === "" ? null : each));
}

/** The length of each run of lines that count up, as `nl` prints them. There is none if a line has no number. */
function numberedRuns(lines: readonly string[]): number[] {
  const numbers = lines.map((line) => Number(/^ *(\d+)(?:\t|$)/.exec(line)?.[1]));
  if (numbers.some(Number.isNaN)) return [];
  const starts = numbers.flatMap((number, at) => (numbers[at - 1] === number - 1 ? [] : [at]));
  return starts.map((start, at) => (starts[at + 1] ?? lines.length) - start);
}

/** Several files in a row can be told apart only where their lines are numbered, or where each range came back full. */
function shareOut(text: string, printers: readonly (FileRead | null)[], texts: Map<FileRead, string>): void {
  const [only] = printers;
  if (only && printers.length === 1) {
    texts.set(only, text);
    return;
  }
  const lines = text.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const runs = printers.includes(null) ? [] : numberedRuns(lines);
  const asked = printers.map((read) => (read?.lines?.to ? read.lines.to - read.lines.from + 1 : Number.NaN));
  const counts = runs.length === printers.length ? runs : asked;
  if (counts.reduce((sum, count) => sum + count, 0) !== lines.length) return;
  for (const [at, read] of printers.entries()) if (read) texts.set(read, lines.splice(0, counts[at]).join(""));
}

/** The text of each file in a command's output, for the files whose two ends are certain. */
export function splitOutput(output: string, printed: readonly Printed[]): Map<FileRead, string> {
  const parts = joined(printed);
  const headings = parts.flatMap((each) => (typeof each === "string" ? [each.trim()] : []));
  // A file may hold a heading's text too, such as `---`, and an agent may have cut a heading out.
  const isSure = (heading: string): boolean =>
    output.split(heading).length - 1 === headings.filter((each) => each === heading).length;
  const texts = new Map<FileRead, string>();
  if (!headings.every(isSure)) return texts;
  let rest = output;
  let printers: (FileRead | null)[] = [];
  for (const part of parts) {
    if (typeof part !== "string") {
      printers.push(part);
      continue;
    }
    const [lead = "", trail = ""] = part.split(part.trim());
    const at = rest.indexOf(part.trim());
    if (at < 0) return new Map();
    shareOut(rest.slice(0, Math.max(0, at - lead.length)), printers, texts);
    rest = rest.slice(at + part.trim().length + trail.length);
    printers = [];
  }
  shareOut(rest, printers, texts);
  return texts;
}
