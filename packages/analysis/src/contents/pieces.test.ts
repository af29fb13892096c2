import { describe, expect, test } from "vitest";
import { piecesOfBlock, piecesOfEvent, sizedPieces } from "./pieces.ts";

const event = (type, text, turn = 1) => ({ type, seq: 9, turn, parts: [{ type: "text", text }] });
const injected = (text) => piecesOfEvent(event("harness.message", text));
const typed = (text) => piecesOfEvent(event("user.message", text));
const instructions = (text) => piecesOfEvent(event("system.message", text, 0));
const returned = (text, name, input = {}) =>
  piecesOfEvent(event("tool.result", text), { name, arguments: JSON.stringify(input) });
const named = (pieces) => pieces.map(({ kind, name, entries }) => `${kind} ${name}${entries ? ` (${entries})` : ""}`);
const rulesIn = (pieces) => pieces.filter(({ kind }) => kind === "rules").map(({ name, text }) => [name, text]);
const reminder = (text) => `<system-reminder>\n${text}\n</system-reminder>`;
const SKILLS =
  "<available_skills>\n<skill><name>jam</name></skill>\n<skill><name>tea</name></skill>\n</available_skills>";

const NESTED = {
  claude: reminder("Contents of /srv/jam/pots/CLAUDE.md:\n\nLabel each pot."),
  codex: "# AGENTS.md instructions for /srv/jam\n\n<INSTRUCTIONS>\nLabel each pot.\n</INSTRUCTIONS>",
  gemini: [
    "--- Newly Discovered Project Context ---",
    "--- Context from: /srv/jam/pots/GEMINI.md ---\nLabel each pot.\n--- End of Context from: /srv/jam/pots/GEMINI.md ---",
    "--- End Project Context ---",
  ].join("\n"),
  opencode: `</content>\n\n${reminder("Instructions from: /srv/jam/pots/AGENTS.md\nLabel each pot.")}`,
};

describe("Claude Code", () => {
  test("each rule file and memory file of a reminder is named by its path, in older versions too", () => {
    const files = [
      "Contents of /home/a/.claude/CLAUDE.md (user's private global instructions for all projects):\n\nBe brief.",
      "Contents of C:\\jam (old)\\CLAUDE.md (project instructions, checked into the codebase):\n\n# Jam\n\nStir it.",
      "Contents of /home/a/memory/MEMORY.md (user's auto-memory, persists across conversations):\n\nPlums are late.",
    ].join("\n\n");
    const expected = [
      ["/home/a/.claude/CLAUDE.md", "Be brief."],
      ["C:\\jam (old)\\CLAUDE.md", "# Jam\n\nStir it."],
      ["/home/a/memory/MEMORY.md", "Plums are late."],
    ];
    expect(rulesIn(injected(reminder(`Codebase and user instructions are shown below.\n\n${files}`)))).toEqual(
      expected,
    );
    const older = `As you answer the user's questions, see this:\n# claudeMd\nObey.\n\n${files}\n# currentDate\nIt is May.`;
    expect(rulesIn(injected(reminder(older)))).toEqual(expected);
  });

  test("one system message is split into its lists, and is not named by its first line", () => {
    const text = [
      "Task 7 has completed.",
      "The following deferred tools are now available via ToolSearch. Load them first:\nWeigh\nSeal",
      "Available agent types for the Agent tool:\n- taster: Tastes.",
      "The following skills are available for use with the Skill tool:",
      "- boil: Boils fruit.\n\nUse it for plums too.\n- shop:price: Sets prices.",
      "# Environment\nYou have been invoked in the following environment:\n - Shell: bash",
      "Today's date is 1 May.",
    ].join("\n\n");
    expect(named(piecesOfEvent(event("system.message", text)))).toEqual([
      "injected Task 7 has completed.",
      "tools List of deferred tools (2)",
      "tools List of sub-agents (1)",
      "skills Skill list (2)",
      "injected Environment",
      "injected Today's date is 1 May.",
    ]);
  });

  test("a nested rule file is found in a read's result, and in the attachment of an older log", () => {
    const pieces = returned(`1\tplum\n\n${NESTED.claude}`, "Read", { file_path: "/srv/jam/pots/list.txt" });
    expect(named(pieces)).toEqual(["result Read /srv/jam/pots/list.txt", "rules /srv/jam/pots/CLAUDE.md"]);
    expect(rulesIn(injected("[attachment] nested_memory\n/a/CLAUDE.md\n/a/CLAUDE.md\nProject\nStir."))).toEqual([
      ["/a/CLAUDE.md", "Stir."],
    ]);
  });

  test("a loaded skill is named by its folder", () => {
    expect(named(injected("Base directory for this skill: /a/skills/boil\n\nHeat it."))).toEqual(["skills Skill boil"]);
  });
});

test("Codex names the folder of its rules, and lists its skills among the instructions", () => {
  expect(rulesIn(injected(NESTED.codex))).toEqual([["/srv/jam/AGENTS.md", "Label each pot."]]);
  expect(rulesIn(injected("<user_instructions>\nStir.\n</user_instructions>"))).toEqual([["AGENTS.md", "Stir."]]);
  const skills = "<skills_instructions>\n- `r0` = `/a`\n- boil: (file: r0/boil)\n</skills_instructions>";
  expect(named(instructions(skills))).toEqual(["skills Skill list (1)"]);
});

test("Gemini CLI has rule files in its opening context, in its instructions and after a read", () => {
  const file = "--- Context from: /srv/jam/GEMINI.md ---\nStir.\n--- End of Context from: /srv/jam/GEMINI.md ---";
  const loaded = `<loaded_context>\n<project_context>\n${file}\n</project_context>\n</loaded_context>`;
  expect(named(injected(`<session_context>\nIt is May.\n${loaded}\n</session_context>`))).toEqual([
    "injected Environment",
    "rules /srv/jam/GEMINI.md",
  ]);
  expect(named(instructions(`You code.\n${SKILLS}\n${loaded}`))).toEqual([
    "instructions System prompt",
    "skills Skill list (2)",
    "rules /srv/jam/GEMINI.md",
  ]);
  expect(rulesIn(returned(`plum\n\n${NESTED.gemini}`, "read_file", { file_path: "pots/list.txt" }))).toEqual([
    ["/srv/jam/pots/GEMINI.md", "Label each pot."],
  ]);
});

test("opencode has rule files in its instructions and after a read", () => {
  const skills = `Skills provide specialized instructions and workflows for tasks.\nLoad one.\n${SKILLS}`;
  const pieces = instructions(
    `You code.\nInstructions from: /a/AGENTS.md\nStir.\nInstructions from: https://jam.test/r\nSeal.\n${skills}`,
  );
  expect(rulesIn(pieces)).toEqual([
    ["/a/AGENTS.md", "Stir."],
    ["https://jam.test/r", "Seal."],
  ]);
  expect(named(pieces).at(-1)).toBe("skills Skill list (2)");
  expect(rulesIn(returned(`<content>\n1: plum\n${NESTED.opencode}`, "read", { filePath: "pots/list.txt" }))).toEqual([
    ["/srv/jam/pots/AGENTS.md", "Label each pot."],
  ]);
});

test("pi has rule files in its instructions, whose own headings start no file", () => {
  const text = [
    "You code.\n\n# Project Context\n\nProject-specific instructions and guidelines:",
    "## /srv/AGENTS.md\n\n## /api/jars\n\nCount them.\n\n## /srv/jam/CLAUDE.md\n\nStir.\n",
    "Current date: 2026-05-01\nCurrent working directory: /srv/jam",
  ].join("\n\n");
  expect(rulesIn(instructions(text))).toEqual([
    ["/srv/AGENTS.md", "## /api/jars\n\nCount them."],
    ["/srv/jam/CLAUDE.md", "Stir."],
  ]);
});

describe.each(Object.entries(NESTED))("text that only looks like the rule file of %s", (_, lookalike) => {
  test("is a prompt when a person typed it", () => {
    for (const text of [lookalike, `${lookalike}\nWhat is this?`, `What is this?\n${lookalike}`])
      expect(typed(text).map(({ kind }) => kind)).toEqual(["prompt"]);
  });

  test("is a result when a command printed it, or a file holds it", () => {
    const numbered = lookalike.replace(/^/gm, "1\t");
    const results = [
      returned(`log\n\n${lookalike}`, "Bash", { command: "cat pots/log" }),
      returned(numbered, "Read"),
      returned(`<content>\n${numbered}\n</content>`, "read"),
      returned(`${lookalike}\nThe end.`, "read_file", { file_path: "pots/notes.md" }),
      returned(`notes\n\n${lookalike}`, "read_file", { file_path: "docs/notes.md" }),
    ];
    expect(results.map((pieces) => pieces.map(({ kind }) => kind))).toEqual(results.map(() => ["result"]));
  });

  test("is no rule file inside a notice, a reply or a summary", () => {
    const quoting = [
      injected(`<task-notification>\n<result>\n${lookalike}\n</result>\n</task-notification>`),
      injected(`<bash-stdout>\n${lookalike}\n</bash-stdout>`),
      injected(`Review this text:\n${lookalike}`),
      injected(reminder(`A file was changed:\n${lookalike}`)),
      piecesOfEvent(event("model.message", lookalike)),
      piecesOfEvent(event("history.compacted", lookalike)),
    ];
    expect(quoting.flatMap(rulesIn)).toEqual([]);
  });
});

test("the marks that a rule file quotes do not cut it", () => {
  const body = `Stir.\n\n${SKILLS}\n\nThe following skills are available for use with the Skill tool:\n\n- boil: no`;
  expect(rulesIn(injected(reminder(`Contents of /a/CLAUDE.md:\n\n${body}`)))).toEqual([["/a/CLAUDE.md", body]]);
});

test("the pieces of a block cover it, and share its tokens by their size", () => {
  const text = `You code.\nInstructions from: /a/AGENTS.md\n${"Stir the jam. ".repeat(200)}\n`;
  const pieces = sizedPieces({ kind: "system", text }, { isFront: true }, 811);
  expect(pieces.map(({ start, end }) => text.slice(start, end)).join("")).toBe(text);
  expect(pieces.map(({ tokens }) => tokens)).toEqual([4, 807]);
});

test("a text of marks that are never closed is still split", () => {
  const text = ["<system-reminder>\n", "# Project Context\n", "<available_skills>\n", "\n"]
    .map((mark) => mark.repeat(20_000))
    .join("");
  for (const isFront of [true, false])
    expect(piecesOfBlock({ kind: "system", text }, { isFront }).at(-1).end).toBe(text.length);
});
