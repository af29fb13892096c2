import { expect, test } from "vitest";
import { toCsv } from "./csv.ts";
import { meanInterval, rateInterval } from "./intervals.ts";
import { rowsOf } from "./rows.ts";
import { depthMap, recallPlot } from "./svg.ts";

const near = (...values) => values.map((value) => expect.closeTo(value, 3));
const caseOf = (rest) => ({
  selection: "a",
  turns: [],
  kind: null,
  depth: 0,
  evidenceRecall: 1,
  answered: null,
  tokens: 10,
  ...rest,
});

test.each([
  ["=1+1", "'=1+1"],
  ["+1", "'+1"],
  ["-1", "'-1"],
  [" @SUM(A1)", "' @SUM(A1)"],
  ["\tx", `"'\tx"`],
  ['=A("b")', `"'=A(""b"")"`],
  ["a,=1", '"a,=1"'],
  ["a;=1", `"a;'=1"`],
  ["a\t=1", `"a\t'=1"`],
  ["a\n=1", `"a\n'=1"`],
  [-1, "-1"],
  [null, ""],
])("the cell %j is written as %j, which is no formula", (cell, written) => {
  expect(toCsv([{ cell }])).toBe(`cell\r\n${written}\r\n`);
});

test.each([recallPlot, depthMap])("a selection's name is only text in %o", (draw) => {
  const selection = '</text><b a="&">\0\uffff\ud800';
  const svg = draw(rowsOf([selection], [caseOf({ selection })], []));
  expect(svg).toContain(">&#60;/text&#62;&#60;b a=&#34;&#38;&#34;&#62; \ufffd\ufffd</text>");
  expect(svg).not.toMatch(/NaN|Infinity|undefined/);
});

test("a rate has Wilson's interval", () => {
  expect(rateInterval([...Array(8).fill(1), 0, 0])).toEqual(near(0.4902, 0.9433));
  expect(rateInterval(Array(10).fill(1))).toEqual([expect.closeTo(0.7225, 3), 1]);
  expect(rateInterval(Array(10).fill(0))).toEqual([0, expect.closeTo(0.2775, 3)]);
  expect(rateInterval([])).toBeNull();
});

test("a mean has Student's interval, within its bounds", () => {
  expect(meanInterval([10, 12, 14])).toEqual(near(7.0313, 16.9687));
  expect(meanInterval([0.1, 0.9], 1)).toEqual([0, 1]);
  expect(meanInterval([5])).toBeNull();
});

test("cases that are not scored or not asked count towards neither rate", () => {
  const cases = [
    caseOf({ answered: true, turns: [1, 2, 3] }),
    caseOf({ evidenceRecall: 0.5, depth: 4, tokens: 40 }),
    caseOf({ evidenceRecall: null, depth: null }),
  ];
  const [row] = rowsOf(["a"], cases, [[0.5], [null]]);
  expect(row).toMatchObject({
    cases: 3,
    asked: 1,
    evidenceRecall: 0.75,
    answerRate: 1,
    meanTurns: 1,
    meanTokens: 20,
    cacheReuse: 0.5,
  });
  expect(row.byDepth.map(({ evidenceRecall }) => evidenceRecall)).toEqual([1, null, null, null, 0.5]);
});
