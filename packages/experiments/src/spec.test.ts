import { expect, test } from "vitest";
import { parseSpec } from "./spec.ts";

const HEAD = "dataset:\n  format: needle\n";
const TAIL = "selections:\n  a: {}\n";

test.each([
  [`${HEAD}selections:\n  a:\n    recnt: 3\n`, /recnt.*\(line 5\)/],
  [`${HEAD}selections:\n  a: {}\n  b: { retrieve: -1 }\n`, /selections\.b\.retrieve.*\(line 5\)/],
  [`${HEAD}selections:\n  a:\n    without: [3]\n`, /selections\.a\.without.*single events.*\(line 5\)/],
  [`${HEAD}selections:\n  a:\n    summary:\n      model: mock/m\n`, /summary\.model.*extractive.*\(line 6\)/],
  [`${HEAD}selections: {}\n`, /selections.*at least one.*\(line 3\)/],
  [`${HEAD}${TAIL}  " a": { recent: 1 }\n`, /selections.*\(line 5\)/],
  [`${HEAD}${TAIL}  __proto__: { recent: 1 }\n`, /selections.*__proto__.*\(line 5\)/],
  [`${HEAD}  turns: 3\n${TAIL}`, /dataset\.turns.*\(line 3\)/],
  [`${HEAD}model: mock/m\n${TAIL}`, /model.*maxCalls.*\(line 3\)/],
  [`${TAIL}dataset:\n  format: haystack\n`, /dataset\.format.*needle.*\(line 4\)/],
  [`${TAIL}dataset:\n  format: locomo\n`, /dataset\.path.*\(line [34]\)/],
  [`${HEAD}${TAIL}  a: {}\n`, /not valid YAML.*line 5/],
  ['{\n "dataset": {"format": "needle"},\n "selections": {"a": {"stride": 0}}\n}', /stride.*\(line 3\)/],
])("the spec %j is refused with its key and line", (yaml, message) => {
  expect(() => parseSpec(yaml)).toThrow(message);
});
