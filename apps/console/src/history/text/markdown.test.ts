import { createElement } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import { Markdown } from "./markdown.tsx";
import { openingOf, suitsMarkdown } from "./text-limits.ts";

const html = (text) => renderToStaticMarkup(createElement(Markdown, { text, cite: "cite" }));
const ENTITIES = { lt: "<", gt: ">", amp: "&", quot: '"', "#x27": "'" };
const readable = (text) =>
  html(text)
    .replace(/<[^>]*>/g, "")
    .replace(/&(lt|gt|amp|quot|#x27);/g, (_, name) => ENTITIES[name]);

test("emphasis, code, lists and tables are rendered", () => {
  expect(html("Keep it until **1 March**, *not* `rates.py`. *Done.*")).toContain(
    "<strong>1 March</strong>, <em>not</em> <code>rates.py</code>. <em>Done.</em>",
  );
  expect(html("| a | b |\n|---|---|\n| 1 | 2 |")).toContain("<td>2</td>");
  expect(html("- [x] done\n- [ ] open")).not.toContain("<input");
});

test.each([
  "<script>alert(1)</script>",
  "<task>\nFix <b>it</b>\n</task>",
  "<!-- a note -->",
  "[ERROR]: failed",
  "[^1]: a footnote",
  "Edit __init__.py and _private_",
  "2*3*4",
  "src/*.ts and lib/*.ts",
  "src/**/*.ts and lib/**/*.js",
  "Ignore **/*.log and **/*.tmp",
  "C:\\Users\\_me\\.config and \\d+\\.\\d+",
  "make \\\nall",
  "&lt; is &amp;lt;",
  "from ~5 to ~7, or a~b~c",
  "handlers[name](event)",
  "[the rates](/srv/jam/rates.py)",
  "[run](javascript:alert(1))",
  "![chart](https://pictures.example/a.png)",
  "Total\n=====",
])("%j reads as it was written", (text) => {
  expect(readable(text)).toBe(text);
  expect(html(text)).not.toMatch(/<(script|img|a|b|link)\b/);
});

test("a link that only names its file reads as the file's path", () => {
  expect(html("See [rates.py](/srv/jam/rates.py:12).")).toContain("See <code>/srv/jam/rates.py:12</code>.");
});

test("a table with a row that is longer than its head loses no cell", () => {
  expect(readable("| a |\n|---|\n| 1 | kept |")).toContain("| 1 | kept |");
});

test("a list keeps its numbers and its signs, and a fence the words on its line", () => {
  expect(html("3. a\n7. b")).toMatch(/value="3".*value="7"/s);
  expect(html("- old\n+ new")).toMatch(/data-bullet="-".*data-bullet="\+"/s);
  expect(readable("```npm run build\nok\n```")).toContain("npm run build\nok");
});

test("a citation is handed on, but not one in code", () => {
  expect(html("**Due** [[S:12]] `[[S:3]]`")).toContain("<cite>[[S:12]]</cite> <code>[[S:3]]</code>");
});

test("a link to the web shows its address and opens apart from the console", () => {
  expect(html("[docs](https://docs.example/a)")).toContain(
    '<a href="https://docs.example/a" title="https://docs.example/a" target="_blank" rel="noopener noreferrer">docs</a>',
  );
});

test.each([
  ["nested quotes", `${"> ".repeat(5000)}a`],
  ["nested lists", `${"- ".repeat(5000)}a`],
  ["open emphasis", "*a **b ".repeat(3000)],
  ["open links", "[a](".repeat(5000)],
  ["one long word", `*a* ${"a.".repeat(15_000)}`],
  ["a megabyte", "**a**\n\n".repeat(150_000)],
])("%s never reach the parser", (_, text) => {
  expect(suitsMarkdown(text)).toBe(false);
});

test("only a text with Markdown in it needs the parser", () => {
  expect(["remember codeword=amber", "a **b**", "1. a", "see https://a.example"].map(suitsMarkdown)).toEqual([
    false,
    true,
    true,
    true,
  ]);
});

test("a long text opens with whole lines or words, and one that is barely long stays whole", () => {
  expect(openingOf("a\n".repeat(100), 3)).toBe("a\na\na");
  expect(openingOf("word ".repeat(100), 1)).toBe("word ".repeat(16).trimEnd());
  expect(openingOf("a\nb\nc\nd", 3)).toBe("a\nb\nc\nd");
});
