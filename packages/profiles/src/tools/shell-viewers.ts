import type { Word } from "./shell-syntax.ts";
import type { FileRead, LineRange } from "./use.ts";

/** What of its input a program passes on. With neither member, it is everything. */
export type Passed = Pick<FileRead, "lines" | "portion" | "mostLines">;

/** A program that prints files, or its input if it names none. A `sed` script can pass several ranges. */
export interface Viewer {
  files: Word[];
  passes: Passed[];
}

/** Splits arguments into options and operands. `valued` matches the options whose value is the next word. */
export function splitOptions(words: readonly Word[], valued?: RegExp): { options: string[]; operands: Word[] } {
  const options: string[] = [];
  const operands: Word[] = [];
  for (let at = 0; at < words.length; at++) {
    const word = words[at];
    if (!word) break;
    if (word.text === "--") return { options, operands: [...operands, ...words.slice(at + 1)] };
    if (!/^-./.test(word.text)) operands.push(word);
    else options.push(valued?.test(word.text) ? word.text + (words[++at]?.text ?? "") : word.text);
  }
  return { options, operands };
}

function headOrTail(program: string, words: readonly Word[]): Viewer | null {
  const { options, operands: files } = splitOptions(words, /^(-[nc]|--lines|--bytes)$/);
  const sizes = options.filter((option) => !/^-[qv]$/.test(option));
  const size = /^(?:-n|--lines=?|(-c|--bytes=?)|-)([+-]?)(\d+)$/.exec(sizes[0] ?? "-10");
  if (!size || sizes.length > 1) return null;
  const [, inBytes, sign, digits] = size;
  const count = Number(digits);
  if (count === 0 && sign !== "+") return null;
  const viewer = (passed: Passed): Viewer => ({ files, passes: [passed] });
  if (inBytes)
    return viewer({ portion: sign ? "a part" : `the ${program === "head" ? "first" : "last"} ${count} bytes` });
  if (program === "head")
    return viewer(sign === "-" ? { portion: `all but the last ${count} lines` } : { lines: { from: 1, to: count } });
  if (sign !== "+")
    return viewer({ portion: count === 1 ? "the last line" : `the last ${count} lines`, mostLines: count });
  return viewer(count <= 1 ? {} : { lines: { from: count, to: null } });
}

function sed(words: readonly Word[]): Viewer | null {
  const { options, operands } = splitOptions(words, /^-n?e$/);
  const scripts = options.flatMap((option) => /^-n?e(.+)/s.exec(option)?.[1] ?? []);
  if (scripts.length === 0) scripts.push(operands.shift()?.text ?? "");
  const isKnown = options.every((option) => /^(-[nEr]+$|-n?e|--quiet$)/.test(option));
  // Given several files, sed numbers their lines as one stream.
  if (!isKnown || !options.some((option) => /^(-[Er]*n|--quiet)/.test(option)) || operands.length > 1) return null;
  const passes: Passed[] = [];
  for (const step of scripts.flatMap((script) => script.split(";"))) {
    if (step.trim() === "") continue;
    const range = /^\s*(\d+)(?:,(\$|\+?\d+))?\s*p\s*$/.exec(step);
    if (!range) return null;
    const from = Number(range[1]);
    const end = range[2] ?? String(from);
    const to = end === "$" ? null : Math.max(from, Number(end) + (end.startsWith("+") ? from : 0));
    passes.push(from === 1 && to === null ? {} : { lines: { from, to } });
  }
  return passes.length > 0 ? { files: operands, passes } : null;
}

/** Null for any other program, and for options that filter or that are not known. */
export function viewerOf(program: string, words: readonly Word[]): Viewer | null {
  if (program === "head" || program === "tail") return headOrTail(program, words);
  if (program === "sed") return sed(words);
  if (program !== "cat" && program !== "nl") return null;
  const { options, operands } = splitOptions(words, program === "nl" ? /^-[bwsnvi]$/ : undefined);
  return options.some((option) => /^--(help|version)$/.test(option)) ? null : { files: operands, passes: [{}] };
}

function within(outer: LineRange, inner: LineRange): LineRange | null {
  const from = outer.from + inner.from - 1;
  const to = Math.min(outer.to ?? Infinity, outer.from + (inner.to ?? Infinity) - 1);
  return to < from ? null : { from, to: to === Infinity ? null : to };
}

/** What is left when one viewer's output is piped into another. Null if nothing is. */
export function passedThrough(first: Passed, second: Passed): Passed | null {
  if (!second.lines && !second.portion) return first;
  if (!first.lines && !first.portion) return second;
  if (!first.lines || !second.lines) return { portion: "a part" };
  const lines = within(first.lines, second.lines);
  return lines && { lines };
}
