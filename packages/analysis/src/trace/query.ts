import { literalPattern } from "@context-lab/core";
import { decodeEscapes, foldText } from "./fold-text.ts";
import { looseQuery, looseReadings } from "./loosen.ts";

export type Match = "exact" | "loose";

/** Null where nothing was found. */
export function bestMatch(found: readonly { match: Match }[]): Match | null {
  if (found.length === 0) return null;
  return found.some(({ match }) => match === "exact") ? "exact" : "loose";
}

/** A text with the form in which it is searched first. */
export interface Searchable {
  text: string;
  folded: string;
}

export function searchable(text: string): Searchable {
  return { text, folded: foldText(decodeEscapes(text)) };
}

/** Every form of a text in which `Query.matchIn` looks. The text index covers them all. */
export function comparedForms({ text, folded }: Searchable): Set<string> {
  return new Set([folded, ...(text.includes("\\") ? [foldText(text)] : []), ...looseReadings(text)]);
}

/** Says whether some passages are worth reading. `mayHold` is false only for a text that is in no compared form of any of them. */
export type Sieve = (mayHold: (text: string) => boolean) => boolean;

/** Scripts that are written without spaces give a term for every two characters. */
const TERM =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]{1,2}|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{M}\p{N}])+/gu;

export function termsOf(folded: string): string[] {
  return [...new Set(folded.match(TERM))];
}

/** A loose match does not begin or end inside a number, nor drop its sign. */
export function cutsNumber(before: string, query: string, after: string): boolean {
  const cutsStart = /^\d/.test(query) && /(\d[.,]?|(^|[^\p{L}])[-+])$/u.test(before);
  return cutsStart || (/\d$/.test(query) && /^(\.?\d|,\d{3})/.test(after));
}

/** Whether the query stands at some place where it `cuts` nothing apart. */
export function holdsWhole(reading: string, query: string, cuts = cutsNumber): boolean {
  for (let at = reading.indexOf(query); at >= 0; at = reading.indexOf(query, at + 1)) {
    const before = reading.slice(Math.max(0, at - 2), at);
    const after = reading.slice(at + query.length, at + query.length + 4);
    if (!cuts(before, query, after)) return true;
  }
  return false;
}

/** A text that someone looks for. */
export class Query {
  readonly text: string;
  readonly folded: string;
  readonly terms: string[];
  protected readonly loose: string;
  /** Its words as they were typed, where an apostrophe still parts them. */
  private readonly typedTerms: string[];

  constructor(text: string) {
    this.text = text;
    this.folded = foldText(text).trim();
    this.loose = looseQuery(text);
    this.terms = termsOf(this.loose);
    this.typedTerms = termsOf(this.folded);
  }

  /** It passes whatever `matchIn` would match. */
  readonly sieve: Sieve = (mayHold) => this.passes(mayHold);

  protected passes(mayHold: Parameters<Sieve>[0]): boolean {
    return mayHold(this.folded) || (this.terms.length > 0 && this.loose !== this.folded && mayHold(this.loose));
  }

  /** A caller with many queries for one text passes `readingsOf`, so that the text is loosened once. */
  matchIn({ text, folded }: Searchable, readingsOf: (text: string) => string[] = looseReadings): Match | null {
    if (folded.includes(this.folded)) return "exact";
    if (!this.mayBeIn(folded, text)) return null;
    // The folded form has its escapes resolved, and the query may have been copied with them.
    if (this.folded.includes("\\") && foldText(text).includes(this.folded)) return "exact";
    const isLoose = this.terms.length > 0 && readingsOf(text).some((reading) => holdsWhole(reading, this.loose));
    return isLoose ? "loose" : null;
  }

  /** False where it stands only inside longer words, as `port` does in `report`. */
  standsAloneIn({ folded }: Searchable): boolean {
    if (!folded.includes(this.folded)) return true;
    return new RegExp(String.raw`(?<![\p{L}\p{N}])${literalPattern(this.folded)}(?![\p{L}\p{N}])`, "u").test(folded);
  }

  isIn(text: string): boolean {
    return this.matchIn(searchable(text)) !== null;
  }

  /** As `isIn`, but a number counts only as a whole: an answer of 42 or -4 does not hold 4. */
  isWholeIn(text: string): boolean {
    if (!this.isIn(text)) return false;
    const { folded } = searchable(text);
    return !folded.includes(this.folded) || holdsWhole(folded, this.folded);
  }

  /** Loosening a text costs far more than looking for words in it. An apostrophe or emphasis may part a word, so some can be missing. */
  protected mayBeIn(folded: string, text: string): boolean {
    if (folded.includes("\\u") || (this.folded.includes("\\") && text.includes("\\"))) return true;
    if (this.typedTerms.every((term) => folded.includes(term))) return true;
    let spare = Math.min(Math.floor(this.terms.length / 2), 4);
    return this.terms.every((term) => folded.includes(term) || spare-- > 0);
  }
}
