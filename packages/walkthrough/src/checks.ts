import { inRange, type LabReport, type TurnDecision } from "@context-lab/core";
import type { Expectation } from "./lab-file.ts";

export type Check = LabReport["steps"][number]["checks"][number];

/** What a step led to. */
export interface Observation {
  answer: string | null;
  status: string;
  requestText: string;
  historyText: string;
  turns: TurnDecision[];
}

function equals(what: string, wanted: string | undefined, found: string | null): Check[] {
  if (wanted === undefined) return [];
  return [
    {
      ok: found === wanted,
      expected: `${what} is “${wanted}”`,
      ...(found !== wanted && { found: found ?? "nothing" }),
    },
  ];
}

function holds(what: string, text: string, wanted: readonly string[] = [], present = true): Check[] {
  return wanted.map((part) => ({
    ok: text.includes(part) === present,
    expected: `${what} ${present ? "holds" : "lacks"} “${part}”`,
  }));
}

export function checkStep(expect: Expectation, seen: Observation): Check[] {
  return [
    ...equals("the answer", expect.answer, seen.answer),
    ...holds("the answer", seen.answer ?? "", expect.answerHas),
    ...equals("the status", expect.status, seen.status),
    ...holds("the request", seen.requestText, expect.requestHas),
    ...holds("the request", seen.requestText, expect.requestLacks, false),
    ...holds("the history", seen.historyText, expect.historyHas),
    ...Object.entries(expect.turns ?? {}).flatMap(([turn, state]) =>
      equals(`turn ${turn}`, state, seen.turns.find((decision) => inRange(decision, Number(turn)))?.state ?? null),
    ),
  ];
}
