import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../packages/core/test/scratch.ts";
import { folderWith, LOCOMO, NEEDLE } from "../../../../packages/experiments/test/data.ts";
import { command } from "../../test/command.ts";

const SPEC = "dataset: { format: locomo, path: data.json }\nselections:\n  found: { retrieve: 1 }\n";
const filesIn = (folder) =>
  Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "utf8")]));

test("--json prints the rows, --cases a line for each case, and a result can be run again to check it", async () => {
  const folder = folderWith({
    "spec.yaml": SPEC,
    "data.json": [LOCOMO],
    "other.json": [{ ...LOCOMO, qa: LOCOMO.qa.slice(0, 1) }],
  });
  const run = (...args) => command(join(folder, "store"), ["experiment", ...args], { cwd: folder });
  const { code, value, stderr } = await run("spec.yaml", "--json", "--cases", "new/cases.jsonl", "--out", "out");
  expect([code, value.rows]).toMatchObject([
    0,
    [{ selection: "found", cases: 3, evidenceRecall: 2.5 / 3, answerRate: null, meanTurns: 1 }],
  ]);
  expect(stderr).toContain("1 id. “D9:9” (sample 0, question 1)");
  expect(
    readFileSync(join(folder, "new/cases.jsonl"), "utf8")
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toMatchObject([1, 3, 4].map((turn, question) => ({ selection: "found", sample: 0, question, turns: [turn] })));

  expect(await run("out/result.json")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("This result matches out/result.json."),
  });
  expect(await run("out/result.json", "--dataset", "other.json")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("does not match out/result.json. The data differs."),
  });
});

test("invariant 8: --out writes the same files from two stores in two zones, with no warning", async () => {
  const runs = await Promise.all(
    ["Asia/Tokyo", "America/Lima"].map(async (TZ) => {
      const [cwd, out] = [folderWith({ "spec.yaml": NEEDLE }), scratchFolder()];
      const { code, stderr } = await command(cwd, ["experiment", "spec.yaml", "--out", out], { env: { TZ }, cwd });
      expect([code, stderr]).toEqual([0, expect.not.stringContaining("Warning")]);
      return filesIn(out);
    }),
  );
  expect(Object.keys(runs[0]).sort()).toEqual(["cases.csv", "depth.svg", "recall.svg", "result.csv", "result.json"]);
  expect(runs[0]["result.csv"]).toMatch(
    /^selection,cases,evidenceRecall,answerRate,.*\r\nall,10,1,1,50,.*\r\nnone,10,0,0,0,/,
  );
  expect(runs[1]).toEqual(runs[0]);
});

test("a ready spec runs by its name, even beside a folder of that name", async () => {
  const cwd = folderWith({ "data.json": [LOCOMO] });
  const run = () => command(cwd, ["experiment", "locomo", "--dataset", "data.json", "--out", "locomo"], { cwd });
  expect((await run()).stdout).toMatch(/^selection +cases +evidence sent/);
  expect(await run()).toMatchObject({ code: 0, stderr: expect.stringContaining("matches the one that was in locomo") });
});

test("a wrong spec is refused with its file, key and line", async () => {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "bad.yaml"), SPEC.replace("retrieve", "retreive"));
  expect(await command(cwd, ["experiment", "bad.yaml"], { cwd })).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringMatching(/bad\.yaml.*retreive.*line 3/),
  });
});
