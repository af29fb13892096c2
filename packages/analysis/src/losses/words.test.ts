import { describe, expect, test } from "vitest";
import { foldText } from "../trace/fold-text.ts";
import { splitRules } from "./rules.ts";
import { sentencesIn } from "./sentences.ts";
import { spellingTest } from "./spellings.ts";
import { exactWordsOf, valuesIn, valuesUsedBy } from "./words.ts";

const labelled = (words) => words.map(({ kind, text }) => `${kind} ${text}`);

test.each([
  ["The replica listens on port 7311.", ["number 7311"]],
  ["Leave legacy/rates.py alone, and ask Ines.", ["path legacy/rates.py", "name Ines"]],
  ["Wait 30s, then send at most 1,200 rows.", ["number 30", "number 1,200"]],
  ["See src/a.ts:42 and db.internal:5432.", ["path src/a.ts", "number 5432"]],
  ["Open C:\\work\\shop\\Main.cs now.", ["path C:\\work\\shop\\Main.cs"]],
  ["Docs are at https://example.com/a?b=1.", ["url https://example.com/a?b=1"]],
  ["Ticket KT-19 needs v2.4.1 by 2027-03-01.", ["id KT-19", "id v2.4.1", "id 2027-03-01"]],
  ["Call TaxClient.get_rate with --dry-run.", ["name TaxClient", "name get_rate", "name --dry-run"]],
  ["Run `make check`, in the “blue room”.", ["name make check", "name blue room"]],
  ["Write to ines@example.com.", ["name ines@example.com"]],
  ["remember codeword=amber", ["name amber"]],
  ["The codeword is amber.", ["name amber"]],
  ["Use a well-known sub-agent and/or a tool, e.g. this one. I think so.", []],
  ["NEVER PUSH THERE", []],
  ["Error Handling Notes", []],
  ["/compact and keep the <b>plan</b>", []],
  ["Bitte die Datenbank nicht auf Port 7311 starten.", ["number 7311"]],
  ["数据库端口是7311，配置在config/db.yml里。", ["number 7311", "path config/db.yml"]],
  ["合言葉は「青い鳥」です。", ["name 青い鳥"]],
])("the exact words of %j", (sentence, wanted) => {
  const words = exactWordsOf(sentence);
  expect(labelled(words)).toEqual(wanted);
  for (const { text, at } of words) expect(sentence.slice(at, at + text.length)).toBe(text);
});

test("values leave out what turns up by chance", () => {
  const printed =
    "3 passed in 2026, 5000 ms\npid 48213 at 9fceb02d, see lib/a.ex:12 and lib/a.ex:14, colour #f87171 > /dev/null";
  expect(labelled(valuesIn(printed))).toEqual(["number 48213", "id 9fceb02d", "path lib/a.ex"]);
  expect(valuesIn(printed, 1)).toHaveLength(1);
});

test("megabytes without a space give no value, and hide none", () => {
  expect(labelled(valuesIn(`${"aB3/".repeat(2_500_000)} pid 48213`))).toEqual(["number 48213"]);
});

test("a call's values come from its arguments, whether or not they are JSON", () => {
  const nested = JSON.stringify({ order_1234: { ids: ["line\nGC-2210"], pid: 48213 } });
  expect(labelled(valuesUsedBy({ arguments: nested }))).toEqual(["number 48213", "id GC-2210"]);
  expect(labelled(valuesUsedBy({ arguments: "kill 48213" }))).toEqual(["number 48213"]);
});

test.each([
  ["number", "1,200", ["1200 rows", "1_200", "1.2k"], ["11200", "1200.5", "1,200,000"]],
  ["number", "7311", ["db:7311", "7311ms", "端口7311", "is 7311."], ["17311", "a7311f", "0.7311", "9f3a-7311-b2"]],
  ["number", "1.50", ["costs 1.5", "1.500"], ["1.55", "11.5"]],
  ["number", "3", ["three tries", "3 tries"], ["v3", "threefold", "13"]],
  ["id", "KT-19", ["kt-19,"], ["KT-190"]],
  ["id", "2027-03-01", ["by March 1st", "1 Mar"], ["March 12"]],
  ["path", "/home/a/shop/src/cart.js", ["./src/cart.js", "in cart.js", "src\\cart.js"], ["test/cart.js", "mycart.js"]],
  ["path", "src/billing", ["shop/src/billing/a.js"], ["the billing code"]],
  ["name", "rate_limit", ["the rate limit", "rateLimit"], ["the limit"]],
  ["url", "https://www.example.com/a/", ["example.com/a"], ["example.org/a"]],
])("the %s %s is found in its other spellings, and not in other words", (kind, text, same, other) => {
  const holds = (held) => spellingTest({ kind, text })(foldText(held));
  expect([...same, ...other].filter(holds)).toEqual(same);
});

describe("sentences", () => {
  const textsIn = (prompt) => sentencesIn(prompt).map(({ text }) => text);

  test("end at a stop, a line or an item, and not inside a path or at a wrapped line", () => {
    const wrapped = "Fix src/a.js, e.g. the sum. Then look at everything that the old importer\nwrote last week.";
    expect(textsIn(`${wrapped}\n- keep it small\n不要用模拟。端口是7311。`)).toEqual([
      "Fix src/a.js, e.g. the sum.",
      "Then look at everything that the old importer wrote last week.",
      "keep it small",
      "不要用模拟。",
      "端口是7311。",
    ]);
  });

  test.each([(at) => `2027-01-01 10:00:${at} worker ${at} is up`, (at) => `Compiling crate${at} now.`])(
    "of a pasted log are its first error",
    (line) => {
      const log = Array.from({ length: 5000 }, (_, at) => `${line(at)}${at === 70 ? " error" : ""}`);
      expect(textsIn(`Why does it stop?\n${log.join("\n")}\nNever restart it.`)).toEqual([
        "Why does it stop?",
        log[70],
        "Never restart it.",
      ]);
    },
  );
});

test("a rule file is split into items, rows, lines of code and sentences", () => {
  const file = [
    ...["---", "paths: src/**", "---", "# Money", "Use whole cents. Round", "at the end.", "<!-- old", "rule -->"],
    ...["- Never push to main.", "  Open a request.", "  - [ ] Ask first", "", "Commands", "---"],
    ...["| Job | Run |", "| --- | --- |", "| Test | `make t` |", "```sh", "# all of it", "make all", "```"],
  ].join("\r\n");
  expect(splitRules(file).map(({ line, heading, text }) => `${line} ${heading}: ${text}`)).toEqual([
    "5 Money: Use whole cents.",
    "5 Money: Round at the end.",
    "9 Money: Never push to main. Open a request.",
    "11 Money: Ask first",
    "17 Commands: | Test | `make t` |",
    "19 Commands: # all of it",
    "20 Commands: make all",
  ]);
});
