import { expect, test } from "vitest";
import { holdsWords } from "./whole-words.ts";

test.each([
  ["k7 is missing", "7", false],
  ["17 or 71", "7", false],
  ["7.5, 3.7 or 7,000", "7", false],
  ["Canada", "Ada", false],
  ["k7=7", "7", true],
  ["It is 7.", "7", true],
  ["It was **ADA**'s", "Ada", true],
  ["US$5", "$5", true],
  ["我的密码是琥珀色", "琥珀", true],
  ['{"note": "first\\namber"}', "amber", true],
])("whether %j holds the words %j is %j", (text, sought, holds) => {
  expect(holdsWords(text, sought)).toBe(holds);
});
