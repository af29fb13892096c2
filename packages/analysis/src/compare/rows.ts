import { byKey, byLikeness, byUniqueKey, inOrder, type Pair } from "./align.ts";
import type { Mask } from "./masks.ts";
import type { Run } from "./run.ts";
import type { Both, SideName } from "./shapes.ts";
import type { RunTurn } from "./steps.ts";

/** Likeness is judged by the start of a text, so that a pasted log costs no more than a question. */
const LIKENESS_CHARS = 600;
/** Scripts without spaces are taken a character at a time. */
const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|[\p{L}\d]+/gu;

/** Two runs with their turns lined up. Every part of a comparison starts from this. */
export interface Aligned {
  runs: Both<Run>;
  mask: Mask;
  rows: Pair<RunTurn>[];
  /** The index of each turn's row. */
  rowOfTurn: Both<Map<number, number>>;
}

export function wordsOf(text: string): Set<string> {
  return new Set(text.slice(0, LIKENESS_CHARS).toLowerCase().match(WORD));
}

function pairTurns({ a, b }: Both<RunTurn[]>, mask: Mask): Pair<RunTurn>[] {
  const prompts = new Map([...a, ...b].map((turn) => [turn, mask(turn.shown.prompt, "typed")]));
  const promptOf = (turn: RunTurn): string => prompts.get(turn) ?? "";
  const inPlace = inOrder(a, b);
  if (inPlace.every((pair) => pair.a && pair.b && promptOf(pair.a) === promptOf(pair.b))) return inPlace;
  // Of several turns that all say "go on", the answer tells which one is missing.
  const withAnswer = (turn: RunTurn): string => `${promptOf(turn)}\n${mask(turn.shown.answer?.text ?? "", "said")}`;
  const reworded = byLikeness<RunTurn>(({ shown }) => wordsOf(shown.prompt));
  return byUniqueKey(withAnswer, byKey(promptOf, reworded))(a, b);
}

export function alignRuns(runs: Both<Run>, turns: Both<RunTurn[]>, mask: Mask): Aligned {
  const rows = pairTurns(turns, mask);
  const indexOf = (side: SideName): Map<number, number> =>
    new Map(rows.flatMap(({ [side]: turn }, at) => (turn ? [[turn.shown.turn, at]] : [])));
  return { runs, mask, rows, rowOfTurn: { a: indexOf("a"), b: indexOf("b") } };
}
