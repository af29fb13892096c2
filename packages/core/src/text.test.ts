import { expect, test } from "vitest";
import { plural } from "./text.ts";

test.each([
  [0, "0 turns"],
  [1, "1 turn"],
  [12_000, "12,000 turns"],
])("%i things are counted as %s", (count, words) => {
  expect(plural(count, "turn")).toBe(words);
});
