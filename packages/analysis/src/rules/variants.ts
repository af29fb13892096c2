import { splitRules } from "../losses/rules.ts";
import { looseQuery, withoutLineNumbers } from "../trace/loosen.ts";
import { termsOf } from "../trace/query.ts";
import { standsAsRule } from "./rule-query.ts";

/** In a version of the file that lacks a rule, the line that shares half of its words has taken its place. */
const LIKE_IN_ITS_PLACE = 0.5;
/** Anywhere else, instructions are full of sentences that share some words by chance. */
const LIKE_ANYWHERE = 0.75;
const FEWEST_SHARED_WORDS = 2;

interface Wording {
  loose: string;
  terms: string[];
}

interface Likeness {
  rule: number;
  /** The share of the words of both that they have in common. */
  share: number;
}

function wordingOf(text: string): Wording {
  const loose = looseQuery(text).replace(/[.!。]$/, "");
  return { loose, terms: termsOf(loose) };
}

function withoutNumbers({ loose }: Wording): string {
  return loose.replace(/\d[\d.,_]*/g, "0");
}

/** The rules of a text, which may be a numbered listing of a file. */
export function linesOf(text: string): string[] {
  return splitRules(withoutLineNumbers(text.split(/\r?\n/)).join("\n")).map((rule) => rule.text);
}

/** Finds the other forms of a file's rules, such as those of an older version. */
export class VariantFinder {
  private readonly rules: Wording[];
  private readonly wordings: Set<string>;
  private readonly rulesWith = new Map<string, number[]>();
  /** Instructions that change in every request still repeat most of their lines. */
  private readonly known = new Map<string, { wording: Wording; alike: Likeness[] }>();

  constructor(rules: readonly string[]) {
    this.rules = rules.map(wordingOf);
    this.wordings = new Set(this.rules.map(({ loose }) => loose));
    for (const [at, { terms }] of this.rules.entries())
      for (const term of terms) if (!this.rulesWith.get(term)?.push(at)) this.rulesWith.set(term, [at]);
  }

  /** By rule, the line of a text that is another form of it. `held` are the rules that the text has as they are. */
  find(lines: readonly string[], held: ReadonlySet<number>, isVersion: boolean): Map<number, string> {
    const best = new Map<number, { line: string; share: number }>();
    for (const line of lines) {
      const { wording, alike } = this.compare(line);
      if (alike.length === 0 || this.isSplitOtherwise(wording, held)) continue;
      const replaced = isVersion ? alike.find(({ rule }) => !held.has(rule)) : undefined;
      const found = replaced ?? alike.find(({ share }) => share >= LIKE_ANYWHERE);
      if (found && found.share > (best.get(found.rule)?.share ?? 0)) best.set(found.rule, { line, share: found.share });
    }
    return new Map([...best].map(([rule, { line }]) => [rule, line]));
  }

  /** A line that is a part of a rule which the text holds, or that has such a rule in it, is that very rule. */
  private isSplitOtherwise({ loose }: Wording, held: ReadonlySet<number>): boolean {
    return this.rules.some((rule, at) => held.has(at) && (rule.loose.includes(loose) || this.isMostOf(loose, rule)));
  }

  /** A rule of one word stands in many lines that have nothing to do with it. */
  private isMostOf(line: string, { loose }: Wording): boolean {
    const at = line.indexOf(loose);
    return (
      loose.length * 3 > line.length && standsAsRule(line, loose) && !/^\p{N}/u.test(line.slice(at + loose.length))
    );
  }

  /** The rules that a line is like, the nearest first. A line that is itself a rule of the file is like no other. */
  private compare(line: string): { wording: Wording; alike: Likeness[] } {
    const known = this.known.get(line);
    if (known) return known;
    const wording = wordingOf(line);
    const shared = new Map<number, number>();
    for (const term of this.wordings.has(wording.loose) ? [] : wording.terms)
      for (const rule of this.rulesWith.get(term) ?? []) shared.set(rule, (shared.get(rule) ?? 0) + 1);
    const alike = [...shared].flatMap(([rule, count]): Likeness[] => {
      const other = this.rules[rule];
      if (!other || count < FEWEST_SHARED_WORDS) return [];
      const share = (2 * count) / (other.terms.length + wording.terms.length);
      if (share < LIKE_IN_ITS_PLACE) return [];
      return [
        { rule, share: withoutNumbers(other) === withoutNumbers(wording) ? Math.max(share, LIKE_ANYWHERE) : share },
      ];
    });
    const compared = { wording, alike: alike.sort((a, b) => b.share - a.share) };
    this.known.set(line, compared);
    return compared;
  }
}
