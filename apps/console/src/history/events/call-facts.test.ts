import { expect, test } from "vitest";
import { changedLines, durationOf } from "./call-facts.ts";

test("a call's time is known from a log or a lab, and never from a capture or from equal times", () => {
  const call = { at: "2026-01-01T00:00:00.000Z" };
  const result = { at: "2026-01-01T00:00:01.500Z" };
  expect(durationOf("import", call, result)).toBe(1500);
  expect(durationOf("lab", call, { ...result, labelled: true })).toBe(1500);
  expect(durationOf("capture", call, result)).toBeNull();
  expect(durationOf("lab", call, result)).toBeNull();
  expect(durationOf("import", call, call)).toBeNull();
  expect(durationOf("import", call, undefined)).toBeNull();
});

test("only diffs count as changed lines", () => {
  expect(changedLines([{ diff: " a\n-b\n-c\n@@\n+d" }, { content: "+x" }])).toEqual({ added: 1, removed: 2 });
});
