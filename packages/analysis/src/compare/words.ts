import { excerpt, figure } from "@context-lab/core";
import type { ComparedFinding, ComparedRow, Comparison, TurnDifference } from "./shapes.ts";

const MESSAGE_CHARS = 200;

const ASPECTS: Record<TurnDifference["what"], string> = {
  turn: "turn",
  prompt: "prompt",
  context: "turns sent",
  summary: "compaction",
  call: "calls",
  tool: "tools used",
  result: "results",
  reply: "replies",
  injected: "injected text",
  ending: "ending",
};

/** What differs in a row, in a few words. */
export function turnWords({ a, b, differences }: ComparedRow): string {
  if (!a || !b) return `only in ${a ? "A" : "B"}`;
  return [...new Set(differences.map(({ what }) => ASPECTS[what]))].join(", ") || "nothing";
}

/** A difference with its turn. */
export function partingWords({ a, b, sentence }: TurnDifference): string {
  const turn = a && b && a.turn !== b.turn ? `${a.turn} of A and ${b.turn} of B` : (a ?? b)?.turn;
  return `Turn ${turn}: ${sentence}`;
}

export function sameWords({ unknown }: Comparison): string {
  return unknown.length > 0 ? "No differences in what both record." : "No differences.";
}

export function modelWords({ a, b }: Comparison): string {
  return `The model is ${a.models.join(", then ")} in A, and ${b.models.join(", then ")} in B.`;
}

/** The message is that of the side which has more of them. */
export function findingWords({ name, state, a, b }: ComparedFinding): string {
  const isOfA = (a?.count ?? 0) >= (b?.count ?? 0);
  const first = (isOfA ? a : b)?.first;
  const counted = (side: typeof a): string => (side ? figure(side.count) : state === "unknown" ? "unknown" : "none");
  return `${name} (${first?.severity}): ${counted(a)} in A, ${counted(b)} in B. In ${isOfA ? "A" : "B"}: ${excerpt(first?.message ?? "", MESSAGE_CHARS)}`;
}
