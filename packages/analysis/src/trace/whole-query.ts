import { LRUCache } from "lru-cache";
import { foldText } from "./fold-text.ts";
import { looseReadings } from "./loosen.ts";
import { cutsNumber, holdsWhole, type Match, Query, type Searchable, type Sieve } from "./query.ts";

const LOOSENED_CHARS = 32_000_000;
/** A letter or a digit of a script that has spaces between its words. Korean joins its particles to the word before. */
const IN_WORD = String.raw`(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Hangul}ー])[\p{L}\p{N}]`;
const STARTS_IN_WORD = new RegExp(`^${IN_WORD}`, "u");
const ENDS_IN_WORD = new RegExp(`${IN_WORD}$`, "u");

const GROUPED_NUMBER = /(?<![\d.,_])[1-9]\d{0,2}(?:[,_]\d{3})+(?![,_]?\d)/g;

/** An underscore joins the parts of a name or a number. */
function cutsWord(before: string, query: string, after: string): boolean {
  return (
    cutsNumber(before, query, after) ||
    (ENDS_IN_WORD.test(before.replace(/_$/, "")) && STARTS_IN_WORD.test(query)) ||
    (ENDS_IN_WORD.test(query.slice(-2)) && STARTS_IN_WORD.test(after.replace(/^_/, "")))
  );
}

export type ReadingsOf = (text: string) => string[];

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
  /** `1,200` is also kept as `1200`. The reverse does not count, since `1,200` may be two numbers of a list. */
  private readonly ungrouped: WholeQuery | null;

  constructor(text: string, readingsOf: ReadingsOf = looseReadings) {
    super(text);
    this.readingsOf = readingsOf;
    const plain = text.replace(GROUPED_NUMBER, (number) => number.replace(/\D/g, ""));
    this.ungrouped = plain === text ? null : new WholeQuery(plain, readingsOf);
  }

  protected override passes(mayHold: Parameters<Sieve>[0]): boolean {
    return super.passes(mayHold) || (this.ungrouped?.passes(mayHold) ?? false);
  }

  override matchIn(searched: Searchable, readingsOf = this.readingsOf): Match | null {
    return (
      this.matchAsWritten(searched, readingsOf) ?? (this.ungrouped?.matchIn(searched, readingsOf) ? "loose" : null)
    );
  }

  private matchAsWritten({ text, folded }: Searchable, readingsOf: ReadingsOf): Match | null {
    if (holdsWhole(folded, this.folded, cutsWord)) return "exact";
    if (!this.mayBeIn(folded, text)) return null;
    if (this.folded.includes("\\") && holdsWhole(foldText(text), this.folded, cutsWord)) return "exact";
    const isLoose = this.terms.length > 0 && readingsOf(text).some((each) => holdsWhole(each, this.loose, cutsWord));
    return isLoose ? "loose" : null;
  }
}
