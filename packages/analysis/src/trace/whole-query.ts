import { LRUCache } from "lru-cache";
import { foldText } from "./fold-text.ts";
import { looseReadings } from "./loosen.ts";
import { cutsNumber, holdsWhole, type Match, Query, type Searchable } from "./query.ts";

const LOOSENED_CHARS = 32_000_000;
/** A letter or a digit of a script that has spaces between its words. Korean joins its particles to the word before. */
const IN_WORD = String.raw`(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Hangul}ー])[\p{L}\p{N}]`;
const STARTS_IN_WORD = new RegExp(`^${IN_WORD}`, "u");
const ENDS_IN_WORD = new RegExp(`${IN_WORD}$`, "u");

function cutsWord(before: string, query: string, after: string): boolean {
  return (
    cutsNumber(before, query, after) ||
    (/\d$/.test(query) && /^_\d/.test(after)) ||
    (ENDS_IN_WORD.test(before) && STARTS_IN_WORD.test(query)) ||
    (ENDS_IN_WORD.test(query.slice(-2)) && STARTS_IN_WORD.test(after))
  );
}

type ReadingsOf = (text: string) => string[];

/** For many queries over the same texts, so that each text is loosened once. */
export function sharedReadings(): ReadingsOf {
  const known = new LRUCache<string, string[]>({
    maxSize: LOOSENED_CHARS,
    sizeCalculation: (readings) => readings.reduce((sum, { length }) => sum + length, 1),
    memoMethod: (text) => looseReadings(text),
  });
  return (text) => known.memo(text);
}

/**
 * A text that counts only in whole words and numbers. A person who traces may type half a word, but nothing may count as
 * kept because `port 6543` stands in `port 65432`, or `safe` in `unsafe`.
 */
export class WholeQuery extends Query {
  private readonly readingsOf: ReadingsOf;

  constructor(text: string, readingsOf: ReadingsOf = looseReadings) {
    super(text);
    this.readingsOf = readingsOf;
  }

  override matchIn({ text, folded }: Searchable, readingsOf = this.readingsOf): Match | null {
    if (holdsWhole(folded, this.folded, cutsWord)) return "exact";
    if (!this.mayBeIn(folded, text)) return null;
    if (this.folded.includes("\\") && holdsWhole(foldText(text), this.folded, cutsWord)) return "exact";
    const isLoose = this.terms.length > 0 && readingsOf(text).some((each) => holdsWhole(each, this.loose, cutsWord));
    return isLoose ? "loose" : null;
  }
}
