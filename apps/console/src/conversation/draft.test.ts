import { expect, test } from "vitest";
import {
  draftAsCaptured,
  EVERY_TURN,
  noTurns,
  replaySelection,
  selectionOf,
  ticksOf,
  withStep,
  withTicks,
} from "./draft.ts";

const index = (count) => Array.from({ length: count }, (_, at) => ({ turn: at + 1, tokens: 100 }));
const ticked = (draft, count) => [...ticksOf(draft, index(count)).turns];

test("a turn that closes after None arrives ticked", () => {
  expect(selectionOf(noTurns(2), 2)).toEqual({ turns: [] });
  expect(selectionOf(noTurns(2), 3)).toEqual({ turns: [3] });
});

test("ticking every turn again selects everything", () => {
  expect(selectionOf(withTicks(noTurns(2), index(2), [1, 2], true), 2)).toEqual({});
});

test("under a window, a tick pins and an untick unpins", () => {
  const pinned = withTicks({ ...EVERY_TURN, policy: { recent: 2 } }, index(5), [1], true);
  expect(ticked(pinned, 6)).toEqual([1, 5, 6]);
  expect(ticked(withTicks(pinned, index(6), [1], false), 7)).toEqual([6, 7]);
});

test("a pin under a budget leaves the rest of the budget to the newest turns", () => {
  const pinned = withTicks({ ...EVERY_TURN, policy: { budget: 350 } }, index(10), [1], true);
  expect(ticked(pinned, 10)).toEqual([1, 9, 10]);
});

test("unticking a turn that the policy picked changes that turn alone", () => {
  const draft = withTicks({ ...EVERY_TURN, policy: { recent: 3 } }, index(5), [4], false);
  expect(selectionOf(draft, 5)).toEqual({ turns: [3, 5] });
});

test("pins that cannot fit are reported, and stay ticked", () => {
  const ticks = ticksOf({ ...EVERY_TURN, policy: { turns: [1, 2], budget: 150 } }, index(3));
  expect(ticks.problem).toMatch(/need 200 tokens/);
  expect([...ticks.turns]).toEqual([1, 2]);
});

test("a replay ignores ticks and steps from its own moment on", () => {
  const draft = withStep(withStep(EVERY_TURN, 3, false), 30, false);
  expect(replaySelection(draft, { turn: 3, upTo: 9 })).toEqual({
    turns: [1, 2],
    without: [3],
  });
});

test("a replay takes the policy itself, less the pins from its own turn on", () => {
  const policy = { recent: 2, stride: 3, retrieve: 1, summary: true, budget: 900 };
  const request = { turn: 5, upTo: 20 };
  expect(replaySelection({ ...EVERY_TURN, policy }, request)).toEqual(policy);
  expect(replaySelection({ ...EVERY_TURN, policy: { ...policy, turns: [1, 5] } }, request)).toEqual({
    ...policy,
    turns: [1],
  });
});

test("for a replay, a policy's ticks count from its request, and an untick changes that turn alone", () => {
  const draft = { ...EVERY_TURN, policy: { recent: 3, turns: [2, 20] } };
  expect([...ticksOf(draft, index(30), 15).turns]).toEqual([2, 12, 13, 14, 20]);
  expect(ticked(draft, 30)).toEqual([2, 20, 28, 29, 30]);
  expect(ticked(withTicks(draft, index(30), [13], false, 15), 30)).toEqual([2, 12, 14, 20]);
});

test("a pin under retrieval alone ticks no other turn", () => {
  expect(ticked(withTicks({ ...EVERY_TURN, policy: { retrieve: 2 } }, index(5), [2], true), 5)).toEqual([2]);
});

test("a capture's ticks start as its request has them", () => {
  expect(ticked(draftAsCaptured({ turns: [2, 3] }, 4), 5)).toEqual([2, 3, 4, 5]);
});
