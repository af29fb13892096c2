import { expect, test } from "vitest";
import { historyRows } from "./rows.ts";

test("a folded turn keeps its ends, its signals and the selected round in view", () => {
  const entry = { turn: 1, firstSeq: 1, lastSeq: 16, shape: "sqsssssisssssssq" };
  const rows = historyRows([entry], new Set(), { from: 11, to: 12 });
  expect(rows.map((row) => row.seq ?? (row.count ? `+${row.count}` : row.kind)).join(" ")).toBe(
    "turn 1 3 4 5 +2 8 +2 11 12 +1 14 15",
  );
});
