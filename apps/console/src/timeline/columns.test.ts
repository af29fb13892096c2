import { expect, test } from "vitest";
import { columnOf, describeRound, notesOf, verdictRuns } from "./columns.ts";

const partTokens = { front: 100, history: 20, turn: 3, sources: 0, live: 0 };
const round = (id, rest = {}) => ({
  id,
  turn: 1,
  round: 1,
  attempt: 1,
  status: "answered",
  partTokens,
  usage: null,
  ...rest,
});
const none = { findings: [], bookmarked: new Set(), retrying: undefined };

test("a failed call is an error, unless it is about to be made again", () => {
  const rounds = [round("a", { status: "failed" }), round("b"), round("c", { status: "failed", attempt: 2 })];
  const notes = notesOf(rounds, { ...none, retrying: "c" });
  expect([...notes].map(([index, { marks }]) => [index, ...marks])).toEqual([
    [0, "error"],
    [2, "waiting"],
  ]);
  expect(describeRound(rounds[2], notes.get(2))).toBe("Turn 1, round 1, attempt 2: 123 tokens, waiting to retry");
});

test("a column is as tall as its largest round, and leads to its gravest", () => {
  const findings = [
    { request: "a", kind: "dropped-turn", severity: "info" },
    { request: "b", kind: "cache-break", severity: "warning" },
    { request: "d", kind: "compaction", severity: "warning" },
  ];
  const notes = notesOf(
    [..."abcd"].map((id) => round(id)),
    { ...none, findings },
  );
  const sizes = [5, 7, 90, 2];
  expect(columnOf({ from: 0, to: 4 }, sizes, notes)).toMatchObject({
    tokens: 90,
    chosen: 3,
    marks: new Set(["warning", "compaction"]),
  });
  expect(columnOf({ from: 0, to: 4 }, sizes, new Map())).toMatchObject({ tokens: 90, chosen: 2 });
  expect(notes.has(0)).toBe(false);
});

test("one round that lacks a traced text shows in a column of many that hold it", () => {
  const verdicts = ["not-yet", "not-yet", "not-yet", "sent", "sent", "sent", "sent", "left-out", "sent", "unknown"];
  const columns = [0, 2, 4, 6, 8].map((from) => ({ from, to: from + 2 }));
  expect(
    verdictRuns(
      columns,
      verdicts.map((verdict) => ({ verdict })),
    ),
  ).toEqual([
    { from: 1, to: 3, verdict: "sent" },
    { from: 3, to: 4, verdict: "left-out" },
    { from: 4, to: 5, verdict: "unknown" },
  ]);
});
