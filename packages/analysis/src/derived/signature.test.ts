import { seeded } from "@context-lab/test/seeded";
import fc from "fast-check";
import { expect, test } from "vitest";
import { looseReadings } from "../trace/loosen.ts";
import { comparedForms, Query, searchable } from "../trace/query.ts";
import { addPieces, passes, probesOf, signatureOf } from "./signature.ts";

function passesIndex(text, sought) {
  const pieces = new Set<number>();
  for (const form of comparedForms(searchable(text))) addPieces(pieces, form);
  const signature = signatureOf(pieces);
  return new Query(sought).sieve((each) =>
    passes(signature, 0, signature.length, probesOf(addPieces(new Set(), each))),
  );
}

const piece = fc.oneof(
  fc.constantFrom(
    "pence",
    "Whole",
    "port",
    "6543",
    "Straße",
    "ΟΔΟΣ",
    "ﬁle",
    "e\u0301té",
    "整数单位",
    "ﾊﾟｽ",
    "한국어",
    "İs",
  ),
  fc.constantFrom(" ", " ", "\n", "\t", "**", "_", "`", '"', "’", ", ", ": ", " = ", "\u00ad", "\0", "🙂", "\ud800"),
  fc.constantFrom(
    "\\n",
    "\\u00eb",
    "\\",
    "&amp;",
    "&#97;",
    "\x1b[31m",
    "<b>",
    "</b>",
    "[",
    "](u)",
    "\n7\t",
    "\n8\t",
    "\n> ",
  ),
  fc.string({ unit: "binary", maxLength: 2 }),
);
const texts = fc
  .tuple(fc.array(piece, { minLength: 1, maxLength: 14, size: "max" }), fc.boolean())
  .map(([pieces, isJson]) => (isJson ? JSON.stringify({ out: pieces.join("") }) : pieces.join("")));

test("invariant 10: a signature passes every text that a trace would match", () => {
  const matches = { exact: 0, loose: 0 };
  const property = fc.property(texts, fc.nat(), fc.nat(), fc.integer({ min: 1, max: 30 }), (text, pick, at, length) => {
    const forms = [text, text.toUpperCase(), searchable(text).folded, ...looseReadings(text)];
    const form = forms[pick % forms.length];
    const sought = form.slice(at % (form.length + 1)).slice(0, length);
    const match = new Query(sought).matchIn(searchable(text));
    if (!match) return;
    matches[match]++;
    expect(passesIndex(text, sought)).toBe(true);
  });
  fc.assert(property, seeded(4000));
  expect(Math.min(matches.exact, matches.loose)).toBeGreaterThan(100);
});

test.each(["zanzibar", "port 6543", "10.0.0.17", "金额单位", "Привет"])(
  "%s does not pass that of another text",
  (sought) => {
    expect(passesIndex("Keep whole pence on port 8080 of 10.0.0.2. 必须使用整数. Пока.", sought)).toBe(false);
  },
);

test("a signature passes few of the texts of three characters that it lacks", () => {
  const words = fc.sample(fc.stringMatching(/^[a-z]{3,9}$/), { seed: 1, numRuns: 400 });
  const signature = signatureOf(addPieces(new Set(), words.join(" ")));
  const numbers = Array.from({ length: 900 }, (_, at) => String(100 + at));
  const passing = numbers.filter((text) =>
    passes(signature, 0, signature.length, probesOf(addPieces(new Set(), text))),
  );
  expect(passing.length / numbers.length).toBeLessThan(0.05);
});
