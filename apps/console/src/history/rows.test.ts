import { expect, test } from "vitest";
import { historyRows } from "./rows.ts";
import { roundIndexOf, rowEventOf } from "./steps.ts";

/** A prompt, and then steps of a silent message, a call and a result. Step n, from 0, begins at event 3n + 2. */
function turnOf(steps) {
  const entry = { turn: 1, firstSeq: 1, lastSeq: 1 + 3 * steps, shape: `s${"qss".repeat(steps)}` };
  return { entry, rounds: Array.from({ length: steps }, (_, step) => ({ upTo: 3 * step + 1 })) };
}

function laidOut({ entry, rounds }, layout = {}) {
  const whole = { rounds, unfolded: new Set(), opened: [], wanted: [], foldsUpTo: entry.lastSeq, ...layout };
  return historyRows([entry], whole)
    .map((row) => row.seq ?? (row.steps ? `+${row.steps}` : row.kind))
    .join(" ");
}

test("a long turn keeps its ends, and a short one all of its steps", () => {
  expect(laidOut(turnOf(5000))).toBe("turn 1 3 4 6 7 +4996 14997 14998 15000 15001");
  expect(laidOut(turnOf(7))).not.toContain("+");
});

test("a step with a landmark, an opened step and a wanted event are not folded", () => {
  const turn = turnOf(30);
  turn.entry.shape = `${turn.entry.shape.slice(0, 24)}i${turn.entry.shape.slice(25)}`;
  expect(laidOut(turn, { opened: [{ from: 41, to: 41 }], wanted: [62] })).toBe(
    "turn 1 3 4 6 7 +5 24 25 +5 42 43 +6 62 63 64 +7 87 88 90 91",
  );
});

test("steps that arrive while the page is open are not folded, and neither are those before them", () => {
  expect(laidOut(turnOf(11), { foldsUpTo: 25 })).toBe("turn 1 3 4 6 7 +4 21 22 24 25 27 28 30 31 33 34");
});

test("a retry is no step of its own", () => {
  const { entry, rounds } = turnOf(8);
  expect(laidOut({ entry, rounds: rounds.flatMap((round) => [round, round]) })).toContain("+4 ");
});

test("a filter keeps its events and the wanted ones, and an unfolded turn lists everything", () => {
  expect(laidOut(turnOf(20), { only: [9, 30], wanted: [12, 30] })).toBe("turn 9 12 30");
  expect(laidOut(turnOf(20), { only: [] })).toBe("");
  expect(laidOut(turnOf(2), { unfolded: new Set([1]) })).toBe("turn 1 2 3 4 5 6 7");
});

test("a result is in its call's row, unless a request came between them", () => {
  const { entry, rounds } = turnOf(3);
  expect([4, 7].map((seq) => rowEventOf(rounds, entry, { seq, call: 3 }))).toEqual([3, 7]);
  expect(rowEventOf(rounds, entry, { seq: 4, call: null })).toBe(4);
});

test("a reply belongs to the request before it, and a prompt to the request after it", () => {
  const { rounds } = turnOf(3);
  expect([roundIndexOf(rounds, 1, false), roundIndexOf(rounds, 4, true), roundIndexOf(rounds, 5, true)]).toEqual([
    0, 0, 1,
  ]);
});
