import { expect, test } from "vitest";
import { apart, byKey, byLikeness } from "./align.ts";

const counting = (length, item) => Array.from({ length }, (_, at) => item(at));
const same = (text) => text;

test.each([
  ["no item in common", counting(10_000, (at) => `a${at}`), counting(10_000, (at) => `b${at}`), 0],
  ["every tenth item missing", counting(10_000, String), counting(10_000, String).filter((_, at) => at % 10), 9000],
  ["one item repeated", counting(10_000, () => "go on"), counting(7000, () => "go on"), 7000],
  ["the reverse order", counting(10_000, String), counting(10_000, String).reverse(), 1],
])("long lists with %s keep every item in order, and pair the equal ones", (_, a, b, paired) => {
  const pairs = byKey(same, apart)(a, b);
  expect(pairs.flatMap((pair) => pair.a ?? [])).toEqual(a);
  expect(pairs.flatMap((pair) => pair.b ?? [])).toEqual(b);
  const matched = pairs.filter((pair) => pair.a && pair.b);
  expect(matched.length).toBe(paired);
  expect(matched.every((pair) => pair.a === pair.b)).toBe(true);
});

test("likeness is judged a fixed number of times for each item", () => {
  const lookUps = (length) => {
    let count = 0;
    const wordsOf = (word) => Object.assign(new Set([word]), { has: () => ++count < 0 });
    byLikeness(wordsOf)(counting(length, String), counting(length, String));
    return count;
  };
  expect(lookUps(4000) / lookUps(1000)).toBeLessThan(4.1);
});
