import { termsIn } from "@context-lab/request";
import { foldText } from "../trace/fold-text.ts";
import { UNSPACED } from "./words.ts";

/** A word that carries a sentence's meaning. `stem` is how all of its forms begin, folded. */
export interface ContentWord {
  text: string;
  stem: string;
  at: number;
}

const ENGLISH_CONSTRAINT =
  /\b(?:never|always|must(?:n['’]t)?|do not|don['’]?t|should(?: not|n['’]t)|avoid|only|under no|make sure|remember|keep|leave|forbidden|not allowed|at (?:most|least)|instead of|prefer)\b|^no \w/i;
/** These have a constraint's words, and only urge the agent on or speak of the person. */
const NO_CONSTRAINT =
  /\bkeep (?:on )?(?:going|working|trying|it up)\b|\b(?:I|we) (?:still |really )?(?:do not|don['’]?t) (?:know|understand|see|get|remember|think|mind|care|have)\b|\bnever mind\b|\bdon['’]?t worry\b|\bI remember\b/gi;
const OTHER_CONSTRAINT =
  /(?<!\p{L})(?:nie|niemals|nicht|immer|keine?n?|jamais|toujours|ne \p{L}+ pas|nunca|siempre|sempre|não|no (?:uses|hagas|toques)|никогда|всегда|нельзя|не)(?!\p{L})|不要|不能|不得|不许|不准|禁止|必须|务必|永远|始终|千万|ないで|いけ(?:ない|ません)|必ず|絶対|常に|반드시|절대|항상|지 ?마|ห้าม|อย่า|ต้อง/iu;
const QUESTION = /[?？؟]["'”)]*$|^(?:what|which|where|when|who|why|how)\b[^.!]*$|[吗呢]。?$|(?:です|ます)か。?$/i;
/** Words of asking and of forbidding, which any rewording replaces. */
const FILLER = new Set(
  `never always must avoid sure make remember keep leave please thanks thank okay yes use using used way let lets want need like
  instead prefer ever anything something thing things now get tell look one dont without good great`.split(/\s+/),
);
const RUN = new RegExp(String.raw`([${UNSPACED}]+)|(?:(?![${UNSPACED}])[\p{L}\p{M}])+`, "gu");
const STARTS_UNSPACED = new RegExp(`^[${UNSPACED}]`, "u");

let segmenter: Intl.Segmenter | undefined;

export function isConstraint(sentence: string): boolean {
  return ENGLISH_CONSTRAINT.test(sentence.replace(NO_CONSTRAINT, "")) || OTHER_CONSTRAINT.test(sentence);
}

/** Whether a sentence is a constraint in a language other than English. */
export function isForeignConstraint(sentence: string): boolean {
  return OTHER_CONSTRAINT.test(sentence);
}

export function isQuestion(sentence: string): boolean {
  return QUESTION.test(sentence);
}

function stemOf(word: string): string | null {
  if (word.length < 3 || FILLER.has(word) || OTHER_CONSTRAINT.test(word)) return null;
  if (/[^a-z]/.test(word)) return word.length < 4 ? null : word.slice(0, Math.max(4, word.length - 2));
  const [stem] = termsIn(word);
  if (stem === undefined) return null;
  // The stemmer writes `deploi` for `deploy`, so only the start that it shares with the word is of use.
  let shared = 0;
  while (shared < stem.length && stem[shared] === word[shared]) shared++;
  return shared >= 3 ? word.slice(0, shared) : word;
}

function unspacedWords(run: string, from: number): ContentWord[] {
  segmenter ??= new Intl.Segmenter("und", { granularity: "word" });
  return [...segmenter.segment(run)].flatMap(({ segment, index }) => {
    const isGrammar = segment.length < 2 || /^\p{sc=Hiragana}+$/u.test(segment) || OTHER_CONSTRAINT.test(segment);
    // Korean joins its particles to the word.
    const stem = /^\p{sc=Hangul}/u.test(segment) ? segment.slice(0, 2) : foldText(segment);
    return isGrammar ? [] : [{ text: segment, stem, at: from + index }];
  });
}

export function contentWordsOf(sentence: string): ContentWord[] {
  return [...sentence.matchAll(RUN)].flatMap((match): ContentWord[] => {
    if (match[1]) return unspacedWords(match[0], match.index);
    const stem = stemOf(foldText(match[0]));
    return stem === null ? [] : [{ text: match[0], stem, at: match.index }];
  });
}

/** The next place in a folded text where a word begins with this stem, or -1. */
export function indexOfStem(folded: string, stem: string, from = 0): number {
  let at = folded.indexOf(stem, from);
  if (STARTS_UNSPACED.test(stem)) return at;
  while (at > 0 && /[a-z]/.test(folded.charAt(at - 1))) at = folded.indexOf(stem, at + 1);
  return at;
}
