import { foldText } from "../trace/fold-text.ts";
import { type ContentWord, indexOfStem, isQuestion } from "./content-words.ts";
import { type HeldText, isSummary, type Probe } from "./request-text.ts";
import { splitSentences } from "./sentences.ts";
import { spellingTest } from "./spellings.ts";
import type { ExactWord } from "./words.ts";

/** Two words this close to each other are taken to be in one sentence. */
const NEAR = 80;

export function wordProbe(word: Pick<ExactWord, "kind" | "text">): Probe {
  const test = spellingTest(word);
  return { key: `${word.kind} ${foldText(word.text)}`, text: word.text, isIn: ({ folded }) => test(folded) };
}

export function lineProbe(line: string): Probe {
  const sought = foldText(line);
  return { key: `line ${sought}`, text: line, isSample: true, isIn: ({ folded }) => folded.includes(sought) };
}

function standTogether(folded: string, stems: readonly string[]): boolean {
  const needed = Math.min(stems.length, Math.max(2, Math.ceil(stems.length / 2)));
  return stems.slice(0, stems.length - needed + 1).some((stem) => {
    for (let at = indexOfStem(folded, stem); at >= 0; at = indexOfStem(folded, stem, at + 1)) {
      const around = folded.slice(Math.max(0, at - NEAR), at + NEAR);
      if (stems.filter((each) => indexOfStem(around, each) >= 0).length >= needed) return true;
    }
    return false;
  });
}

/**
 * Finds what is left of a sentence that has no name or number. A summary or a reply may have reworded it, so one of its words
 * there is enough. Instructions, tools and results are full of common words, so there half of them must stand together.
 */
export function gistProbe(sentence: string, words: readonly ContentWord[]): Probe {
  const stems = [...new Set(words.map(({ stem }) => stem))];
  const whole = foldText(sentence);
  const hasAny = (folded: string): boolean => stems.some((stem) => indexOfStem(folded, stem) >= 0);
  const isIn = (held: HeldText): boolean => {
    if (!hasAny(held.folded)) return false;
    if (held.folded.includes(whole) || isSummary(held) || held.about?.type === "model.message") return true;
    if (held.about?.type !== "user.message") return standTogether(held.folded, stems);
    // A question has the words of a fact, and not the fact.
    return splitSentences(held.text).some((each) => !isQuestion(each) && standTogether(foldText(each), stems));
  };
  return { key: `gist ${whole}`, text: sentence, isIn };
}
