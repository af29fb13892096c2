import { expect, test } from "vitest";
import { fitted, plain, wrapped } from "./layout.ts";
import { listLines } from "./list.ts";

const NOW = Date.parse("2026-03-02T14:00:00Z");
const totals = { requests: 1200, peak: 166_759, cost: 12.2, unpriced: [], unbilled: 0 };
const row = (id, minutes, more) => ({
  ...{ id: `c_${id.repeat(16)}`, origin: "capture", createdAt: new Date(NOW - minutes * 60_000).toISOString() },
  ...more,
});
const items = [
  row("a", 0, { agent: "Claude Code", title: `Fix\nthe \u001b[2Jcart ${"and more ".repeat(1e5)}`, totals }),
  row("b", 5, { agent: "助手", title: "在庫".repeat(30), totals: { ...totals, requests: 3, unbilled: 1 } }),
  row("c", 180, { title: "no price", totals: { ...totals, peak: null, cost: null, unpriced: ["small"] } }),
  row("d", 200, { origin: "lab", title: "damaged", totals: null }),
];

test("a list fits 80 columns, lines up wide characters, and says what is unknown", () => {
  expect(listLines({ items }, { width: 80 }, NOW).map(plain)).toEqual([
    "Id          Active     Agent        Requests     Cost  Title",
    "c_aaaaaaaa  just now   Claude Code     1,200   $12.20  Fix the [2Jcart and more…",
    "c_bbbbbbbb  5 min ago  助手                3  ≥$12.20  在庫在庫在庫在庫在庫在庫…",
    "c_cccccccc  3 h ago    unknown         1,200  unknown  no price",
    "c_dddddddd  3 h ago    Lab           unknown  unknown  damaged",
  ]);
});

test("a pipe gets whole ids and the peak, and still no endless title", () => {
  const [, first, , third] = listLines({ items }, { width: Number.POSITIVE_INFINITY }, NOW).map(plain);
  expect(first).toMatch(/^c_a{16} .* 166,759 .*Fix.{70,77}$/);
  expect(third).toMatch(/1,200 +unknown +unknown/);
});

test("a text is broken between words, and cut between characters", () => {
  expect(wrapped(`one two three four five six ${"x".repeat(30)} end`, 2, 24)).toEqual([
    "  one two three four",
    "  five six",
    `  ${"x".repeat(30)}`,
    "  end",
  ]);
  expect(fitted("🍎🍎🍎🍎", 6)).toBe("🍎🍎…");
});
