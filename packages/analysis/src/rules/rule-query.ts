import { foldText } from "../trace/fold-text.ts";
import { looseQuery } from "../trace/loosen.ts";
import { type Match, type Searchable, searchable } from "../trace/query.ts";
import { type ReadingsOf, WholeQuery } from "../trace/whole-query.ts";

const WORD_BEFORE = /\p{L}\p{M}*[*_`]*[,，、]? ?[*_`]*$/u;
const WORD_AFTER = /^[*_`]*[,，、]? ?[*_`]*\p{L}/u;
const SENTENCE_END = /[.!?:;。！？][*_`"'”)]*$/;
/** A line's end may be escaped, as in a result that is JSON. */
const LINE_END = /\r|\n|\\[nr]/;
const AROUND = 12;

/** Whether a rule stands at some place where no other words of the same sentence lead up to it or go on from it. */
export function standsAsRule(text: string, rule: string): boolean {
  const isEnded = SENTENCE_END.test(rule);
  for (let at = text.indexOf(rule); at >= 0; at = text.indexOf(rule, at + 1)) {
    const end = at + rule.length;
    const goesOn = !isEnded && WORD_AFTER.test(text.slice(end, end + AROUND));
    if (!goesOn && !WORD_BEFORE.test(text.slice(Math.max(0, at - AROUND), at))) return true;
  }
  return false;
}

/**
 * A rule of a file. A sentence that adds words to it is another rule, and may be its opposite: `Do not always use tabs`, or
 * `Never push to main unless asked`.
 */
export class RuleQuery extends WholeQuery {
  override matchIn(searched: Searchable, readingsOf?: ReadingsOf): Match | null {
    const match = super.matchIn(searched, readingsOf);
    if (!match || standsAsRule(searched.folded, this.folded)) return match;
    // The folded text has no line ends, so there a heading seems to lead up to the rule below it.
    const lines = searched.text.split(LINE_END);
    const others = lines.filter((line) => !this.isExtendedIn(line));
    return others.length === lines.length ? match : super.matchIn(searchable(others.join("\n")));
  }

  private isExtendedIn(line: string): boolean {
    // Loosening every line for every rule would be slow.
    if (!this.mayBeIn(foldText(line), line)) return false;
    const loose = looseQuery(line);
    return loose.includes(this.loose) && !standsAsRule(loose, this.loose);
  }
}
