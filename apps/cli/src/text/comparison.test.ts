import { compare } from "@context-lab/sdk";
import { importBody } from "@context-lab/test/diagnosed";
import { openRuntime } from "@context-lab/test/harness";
import { expect, test } from "vitest";
import { comparisonLines } from "./comparison.ts";
import { plain } from "./layout.ts";

const next = { link: (path) => `http://console${path}`, command: () => "", howToOpen: [] };

async function printed(systems, room) {
  const runtime = await openRuntime();
  const ids = [];
  for (const content of systems) {
    const turn = [
      { role: "user", content: "Hello." },
      { role: "assistant", content: "Hi." },
    ];
    ids.push(await importBody(runtime, [{ role: "system", content }, ...turn]));
  }
  return comparisonLines(await compare(runtime, ...ids), next, room).map(plain);
}

const LONG = Array.from({ length: 40 }, (_, at) => `Keep shelf ${at} tidy.`).join("\n");

test("a long difference is cut with a mark, and is whole with room for all", async () => {
  const systems = ["Be brief.", `Be brief.\n${LONG}`];
  const short = await printed(systems, { width: 80, most: 5 });
  expect(short.filter((line) => line.startsWith("    B "))).toEqual([
    "    B Keep shelf 0 tidy.",
    "    B Keep shelf 1 tidy.",
    "    B Keep shelf 2 tidy.",
    "    B … 37 more lines",
  ]);
  expect(await printed(systems, { width: 80, most: Number.POSITIVE_INFINITY })).toContain("    B Keep shelf 39 tidy.");
});

test("a long line is cut around the words that differ", async () => {
  const start = "keep the books and the shelves in order, ".repeat(10);
  const lines = await printed([`${start}on port 7311`, `${start}on port 7312`], { width: 80, most: 5 });
  expect(lines.filter((line) => /^ {4}[AB] /.test(line))).toEqual([
    expect.stringMatching(/^ {4}A ….{20,60} port 7311$/),
    expect.stringMatching(/^ {4}B ….{20,60} port 7312$/),
  ]);
});
