import { expect, test } from "vitest";
import { durationWords } from "./words.ts";

test("a time is given in the units that suit its length", () => {
  expect([4, 1500, 9990, 119_600, 600_000, 3_590_000, 3e7, 3e8].map(durationWords)).toEqual([
    "4 ms",
    "1.5 s",
    "10 s",
    "2 min",
    "10 min",
    "1 h",
    "8 h 20 min",
    "3 days",
  ]);
});
