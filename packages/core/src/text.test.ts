import { expect, test } from "vitest";
import { excessOfLines, JsonGauge, plural, tryJson } from "./text.ts";

test.each([
  [0, "0 turns"],
  [1, "1 turn"],
  [12_000, "12,000 turns"],
])("%i things are counted as %s", (count, words) => {
  expect(plural(count, "turn")).toBe(words);
});

test.each([
  ["[[1,2]]", null],
  ['["[[[,,,\\"{{{"]', null],
  ["[[[]]]", "nests deeper than the limit of 2 levels"],
  ["[1,2,3,4]", "holds more than the limit of 3 JSON values"],
])("%s, under limits of 3 values and 2 levels: %s", (json, excess) => {
  expect(new JsonGauge(3, 2).excessOf(json)).toBe(excess);
});

test("texts that share a gauge share its limit", () => {
  const gauge = new JsonGauge(3);
  expect([tryJson("[1,2]", gauge), gauge.isFull]).toEqual([[1, 2], false]);
  expect([tryJson("[1,2]", gauge), gauge.isFull]).toEqual([undefined, true]);
});

test("a return with its line feed ends one line", () => {
  expect(excessOfLines("\r\n".repeat(2_000_000))).toBeNull();
  expect(excessOfLines("\r".repeat(2_000_001))).toBe("has more than the limit of 2,000,000 lines");
});
