import { expect, test } from "vitest";
import { heldBy, heldTogether } from "./margin.ts";

function viewOf(held, more = {}) {
  const entries = [{ part: "history", first: 0, events: held.map((seq) => [seq]) }];
  return { manifest: { upTo: 20, turns: [] }, entries, notes: [], pointsToUnknown: false, ...more };
}
const statesOf = (held, seqs, turn = 1) => seqs.map((seq) => held({ seq, turn })?.state);
const drop = (kind, seq, from, to) => ({ kind, seq, events: { from, to } });

test("an event is held only if a block names it, and changed if a note does too", () => {
  const notes = [
    { kind: "revised", events: [2, 9], reason: "cleared" },
    { kind: "renamed", events: [1], reason: "another id" },
    { kind: "omitted", events: [3], reason: "its step is unselected" },
  ];
  const held = heldBy(viewOf([1, 2], { notes }), 22, []);
  expect(statesOf(held, [1, 2, 3, 4, 22, 23])).toEqual(["held", "changed", "left-out", "left-out", "reply", "later"]);
  expect(held({ seq: 3, turn: 1 }).reason).toBe("its step is unselected");
});

test("a message that lacks only its blank text is held", () => {
  const notes = [{ kind: "omitted", events: [1, 2], reason: "providers refuse blank text" }];
  expect(statesOf(heldBy(viewOf([1], { notes }), 20, []), [1, 2])).toEqual(["held", "held"]);
});

test("an event is summarised only if the request holds the summary that took its place", () => {
  const drops = [drop("rewind", 4, 2, 3), drop("compaction", 6, 1, 5), drop("compaction", 12, 6, 9)];
  expect(statesOf(heldBy(viewOf([12]), 20, drops), [1, 2, 7, 10])).toEqual([
    "summarised",
    "left-out",
    "summarised",
    "left-out",
  ]);
  expect(statesOf(heldBy(viewOf([15]), 20, drops), [1, 7])).toEqual(["left-out", "left-out"]);
});

test("nothing is called left out while the compactions load, or where the request may hold more than is known", () => {
  expect(statesOf(heldBy(viewOf([1]), 20, undefined), [1, 2])).toEqual(["held", undefined]);
  expect(statesOf(heldBy(viewOf([1], { pointsToUnknown: true }), 20, []), [1, 2])).toEqual(["held", "unknown"]);
  expect(statesOf(heldBy(viewOf([], { entries: [] }), 20, []), [1])).toEqual(["unknown"]);
});

test("a request that is built in part holds its unread turns, and shows a revision without notes", () => {
  const entries = [{ traced: { kind: "tool-result", events: [2, 9] } }, { turns: { from: 2, to: 5 } }];
  const held = heldBy(viewOf([], { entries, notes: null }), 20, []);
  expect([...statesOf(held, [2]), ...statesOf(held, [12], 3)]).toEqual(["changed", "held"]);
});

test("a call whose result is missing from the request is not called held", () => {
  expect(heldTogether([{ state: "held" }, { state: "left-out" }]).state).toBe("changed");
  expect(heldTogether([{ state: "held" }, { state: "held" }]).state).toBe("held");
  expect(heldTogether([{ state: "held" }, undefined])).toBeUndefined();
});
