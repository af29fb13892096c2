import type { Loss } from "../losses/shapes.ts";
import { exactWordsOf } from "../losses/words.ts";
import { WholeQuery } from "../trace/whole-query.ts";

/** A file is traced by one of its lines, and a line this long may have been cut inside a word. */
const MAYBE_CUT = 100;

/** The `250` of `250ms` is a number to the search for losses, but an assertion counts only whole words. */
function wholeWordAt(text: string, { start, end }: Loss["gone"][number]): string {
  const before = /[\p{L}\p{N}.,_+-]*$/u.exec(text.slice(0, start))?.[0] ?? "";
  const after = /^(?:[.,_]?[\p{L}\p{N}])*/u.exec(text.slice(end))?.[0] ?? "";
  const word = text.slice(start, end);
  return [word, word + after].find((each) => new WholeQuery(each).isIn(text)) ?? before + word + after;
}

/**
 * The texts to expect so that a loss fails a check. A summary that keeps a sentence rewords it, so these are the names and
 * numbers that went, or else its longest word that went.
 */
export function textsToExpect({ kind, text, gone, trace }: Pick<Loss, "kind" | "text" | "gone" | "trace">): string[] {
  if (kind === "file") return [trace.length < MAYBE_CUT ? trace : trace.replace(/\s+\S*$|[\p{L}\p{N}]+$/u, "")];
  const words = [...new Set(gone.map((stretch) => wholeWordAt(text, stretch)))];
  if (words.length === 0) return [trace];
  return exactWordsOf(text).length > 0 ? words : words.toSorted((a, b) => b.length - a.length).slice(0, 1);
}
