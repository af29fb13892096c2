import { apart, byKey } from "./align.ts";
import type { Mask, Voice } from "./masks.ts";
import type { ComparedLine } from "./shapes.ts";

/** A text as its lines, with each sentence of a line on its own. Blank lines and trailing space do not count. */
export function linesOf(text: string): string[] {
  return text
    .split(/\n|(?<=[\p{L}\d)`"][\p{L}\d)`"][.!?]) +(?=\p{Lu})|(?<=[。！？])/u)
    .map((line) => line.trimEnd())
    .filter((line) => line !== "");
}

/** The lines that only one list has, once ids, times and temporary paths are set aside. */
export function differingLines(
  a: readonly string[],
  b: readonly string[],
  keyOf: (line: string) => string,
): ComparedLine[] {
  const keyed = (lines: readonly string[]): { text: string; key: string }[] =>
    lines.map((text) => ({ text, key: keyOf(text) }));
  return byKey<{ text: string; key: string }>(({ key }) => key, apart)(keyed(a), keyed(b)).flatMap(
    (pair): ComparedLine[] => {
      if (pair.a) return pair.b ? [] : [{ side: "a", text: pair.a.text }];
      return pair.b ? [{ side: "b", text: pair.b.text }] : [];
    },
  );
}

/** Empty where two texts are the same. */
export function textDifference(a: string, b: string, mask: Mask, voice: Voice): ComparedLine[] {
  if (a === b || mask(a, voice) === mask(b, voice)) return [];
  // Columns are padded to the width of what stands in them, such as a date.
  const keyOf = (line: string): string =>
    voice === "output" ? mask(line, voice).replace(/(?<! ) +(?=‹)/g, " ") : mask(line, voice);
  return differingLines(linesOf(a), linesOf(b), keyOf);
}

/** A JSON value with a line for each member, by its path and in a fixed order, so that neither spacing nor key order differs. */
export function memberLines(value: unknown, path = "", depth = 0): string[] {
  const MOST_DEPTH = 30;
  const isOpen = typeof value === "object" && value !== null && depth < MOST_DEPTH;
  const members = isOpen ? Object.entries(value) : [];
  if (members.length === 0)
    return [`${path}${path && ": "}${typeof value === "string" ? value : JSON.stringify(value)}`];
  if (Array.isArray(value)) return value.flatMap((item) => memberLines(item, `${path}[]`, depth + 1));
  return members
    .sort(([one], [other]) => (one < other ? -1 : 1))
    .flatMap(([name, member]) => memberLines(member, path ? `${path}.${name}` : name, depth + 1));
}
