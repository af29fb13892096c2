import { textParts } from "@context-lab/core";
import { describe, expect, test } from "vitest";
import { heldCopies, stateOf } from "./holding.ts";
import { FileLedger } from "./ledger.ts";

const lines = (from, to, write = (n) => `row ${n}`) =>
  Array.from({ length: to - from + 1 }, (_, at) => `${write(from + at)}\n`).join("");
const numbered = (from, to) => lines(from, to, (n) => `${n}\trow ${n}`);
const codex = (cmd, output, code = 0) => [
  "exec_command",
  { cmd },
  `Wall time: 0 seconds\nProcess exited with code ${code}\nOutput:\n${output}`,
];
const READ = ["Read", { file_path: "/p/a.py" }, numbered(1, 9)];

/** Each step is a call with its result, or the text of a message. The request holds every event as it came. */
function mapOf(...steps) {
  const ledger = new FileLedger("/p");
  const texts = new Map();
  const add = (body, text) => {
    const seq = texts.size + 1;
    texts.set(seq, text);
    ledger.follow({ ...body, seq, turn: 1, at: "" });
    return seq;
  };
  for (const step of steps) {
    if (typeof step === "string") add({ type: "harness.message", parts: textParts(step) }, step);
    else if (step.reply) add({ type: "model.message", parts: textParts(step.reply) }, step.reply);
    else {
      const [name, input, text, ok = true] = step;
      const call = add({ type: "tool.call", name, arguments: JSON.stringify(input) }, JSON.stringify(input));
      add({ type: "tool.result", call, ok, parts: textParts(text) }, text);
    }
  }
  return [...ledger.touches].flatMap(([path, touches]) => {
    const held = heldCopies(touches, texts);
    const { state, copies, extent } = held.length > 0 ? stateOf(held) : {};
    return state ? [`${path}: ${extent ?? state}${copies > 1 ? ` ×${copies}` : ""}`] : [];
  });
}

describe("how much of a file a result shows", () => {
  test.each([
    ["a range that outruns the file", codex("sed -n '1,200p' a.py", lines(1, 40)), "whole"],
    ["a range that is filled", codex("sed -n '1,40p' a.py", lines(1, 40)), "lines 1–40"],
    ["a range that meets the end", codex("nl -ba a.py | sed -n '30,90p'", numbered(30, 40)), "lines 30–40 of 40"],
    ["a tail longer than the file", codex("tail -50 a.py", lines(1, 40)), "whole"],
    ["a tail", codex("tail -5 a.py", lines(36, 40)), "the last 5 lines"],
    ["a trimmed output", ["Bash", { command: "head -5 a.py" }, lines(1, 4).trim()], "lines 1–5"],
    ["a cut output", codex("cat a.py", `${lines(1, 4)}…900 tokens truncated…${lines(90, 99)}`), "cut by the agent"],
    ["a read before a failure", codex("cat a.py && pytest", `${lines(1, 4)}1 failed`, 1), "whole"],
    ["Claude Code's default limit", ["Read", { file_path: "/p/a.py" }, numbered(1, 2000)], "lines 1–2000"],
    [
      "Claude Code's reminder after a range",
      [
        "Read",
        { file_path: "/p/a.py", limit: 5 },
        `${numbered(1, 3)}\n<system-reminder>\nBe\ncareful.\n</system-reminder>`,
      ],
      "whole",
    ],
    [
      "Gemini CLI's head",
      [
        "read_file",
        { file_path: "a.py" },
        `\nIMPORTANT: The file content has been truncated.\nStatus: Showing lines 1-3 of 70 total lines.\nAction: Go on.\n\n--- FILE CONTENT (truncated) ---\n${lines(1, 3)}`,
      ],
      "lines 1–3 of 70",
    ],
    [
      "opencode's foot",
      [
        "read",
        { filePath: "/p/a.py" },
        "<path>/p/a.py</path>\n<type>file</type>\n<content>\n1: x\n2: y\n\n(Showing lines 1-2 of 8. Use offset=3 to continue.)\n</content>",
      ],
      "lines 1–2 of 8",
    ],
    [
      "pi's foot",
      ["read", { path: "a.py", limit: 2 }, "x\ny\n\n[6 more lines in file. Use offset=3 to continue.]"],
      "lines 1–2 of 8",
    ],
    [
      "SWE-agent's window",
      ["scroll_down", {}, "[File: /p/a.py (80 lines total)]\n(4 more lines above)\n5:x\n6:y\n"],
      "lines 5–6 of 80",
    ],
  ])("%s", (_, step, wanted) => expect(mapOf(step)).toEqual([`a.py: ${wanted}`]));

  test.each([
    ["an exit code", codex("cat a.py", "", 1)],
    ["an error in a pipe", codex("nl -ba a.py | sed -n '1,9p'", "nl: a.py: No such file or directory\n")],
    ["a failed cd", codex("cd src && cat a.py; ls", "bash: line 1: cd: src: No such file or directory\nb.py\n")],
    ["a command that was never reached", codex("make && cat a.py", "make: no rule", 2)],
    ["hidden errors", codex("cat a.py 2>/dev/null || echo none", "none\n")],
    ["a range past the end", codex("sed -n '900,950p' a.py", "")],
    ["a refusal", ["Bash", { command: "cat a.py" }, "Permission was denied.", false]],
    ["an error without a flag", ["read_file", { path: "a.py" }, "Error: there is no a.py"]],
    ["a stub", ["Read", { file_path: "/p/a.py" }, "File unchanged since last read. See above."]],
  ])("%s leaves no copy", (_, step) => expect(mapOf(step)).toEqual([]));

  test("of several files in one call, only the missing one is left out", () => {
    expect(mapOf(codex("cat a.py aa.py", "x\ncat: aa.py: No such file or directory\n", 1))).toEqual(["a.py: whole"]);
  });
});

describe("copies", () => {
  test("one file under two paths and by two tools is two copies", () => {
    expect(mapOf(READ, codex("cd src && cat ../a.py", lines(1, 9)))).toEqual(["a.py: whole ×2"]);
  });

  test("different ranges are no copies, and can add up to the file", () => {
    const first = codex("sed -n '1,20p' a.py", lines(1, 20));
    expect(mapOf(first, codex("sed -n '31,40p' a.py", lines(31, 40)))).toEqual(["a.py: lines 1–20, 31–40"]);
    expect(mapOf(first, codex("sed -n '15,60p' a.py", lines(15, 44)))).toEqual(["a.py: whole"]);
    expect(mapOf(first, first)).toEqual(["a.py: lines 1–20 ×2"]);
  });

  test("Claude Code's shell stays where a call has left it", () => {
    const cat = ["Bash", { command: "cat a.py" }, "x"];
    expect(mapOf(["Bash", { command: "cd src && ls" }, "a.py"], cat)).toEqual(["src/a.py: whole"]);
    expect(mapOf(["Bash", { command: "cd /tmp" }, "Shell cwd was reset to /p"], cat)).toEqual(["a.py: whole"]);
    expect(mapOf(["Bash", { command: "cd $WHERE" }, ""], cat)).toEqual([]);
  });

  test.each([
    [
      "Claude Code",
      '<system-reminder>\nCalled the Read tool with the following input: {"file_path":"/p/a.py"}\n</system-reminder>',
      `<system-reminder>\nResult of calling the Read tool:\n${numbered(1, 3)}</system-reminder>`,
    ],
    ["an older log of Claude Code", "[attachment] file\n/p/a.py\ntext\n/p/a.py\nx = 1\na.py", "Go on."],
    [
      "Gemini CLI",
      "See @a.py\n--- Content from referenced files ---\nContent from @a.py:\nx = 1\n--- End of content ---",
      "Go on.",
    ],
    ["pi", '<file name="/p/a.py">\nx = 1\n</file>\nSee this.', "Go on."],
  ])("a file that %s attaches is one", (_, ...texts) => expect(mapOf(...texts)).toEqual(["a.py: whole"]));

  test("a command in a reply counts for an agent without tools", () => {
    const reply = { reply: "I will look.\n\n```bash\ncat a.py\n```" };
    expect(mapOf(reply, "<returncode>0</returncode>\n<output>\nx = 1\n</output>")).toEqual(["a.py: whole"]);
    expect(mapOf(reply, "Thanks, I will run that.")).toEqual([]);
  });
});

describe("changes", () => {
  test.each([
    ["an edit", ["Edit", { file_path: "/p/a.py", old_string: "1", new_string: "2" }, "Done."]],
    ["sed -i", codex("sed -i s/1/2/ a.py", "")],
    ["a write before a failure", ["bash", { command: "echo x >> a.py; node a.py" }, "Error: x is not defined"]],
    ["a notice", "<system-reminder>\nNote: /p/a.py changed on disk since you last read it.\n</system-reminder>"],
    ["a refused edit", ["Edit", { file_path: "/p/a.py" }, "File has been modified since read.", false]],
    ["a change later in the reading call", codex("cat a.py; rm a.py", lines(1, 9))],
  ])("%s makes a copy stale", (_, step) => expect(mapOf(READ, step)).toEqual([expect.stringMatching(/^a.py: stale/)]));

  test.each([
    ["a failed edit", ["Edit", { file_path: "/p/a.py" }, "<tool_use_error>Not found.</tool_use_error>"]],
    ["a failed sed", codex("sed -i s/1 a.py", "sed: -e expression #1: unterminated", 1)],
    ["a write elsewhere", codex("cd src && echo x > a.py", "")],
    ["a mention", "<system-reminder>\nRecent commits: a.py updated\n</system-reminder>"],
  ])("%s does not", (_, step) => expect(mapOf(READ, step)).toEqual(["a.py: whole"]));

  test("deleting a folder outdates its files", () => {
    expect(mapOf(codex("cat src/a.py srcs.py", "x\n"), codex("rm -r src", ""))).toEqual([
      "src/a.py: stale",
      "srcs.py: whole",
    ]);
  });

  test("a whole write is a fresh copy, and after an edit only the lines that were read again are", () => {
    expect(mapOf(READ, codex("cat > a.py <<EOF\nx\nEOF", ""))).toEqual(["a.py: whole ×2"]);
    const again = codex("sed -n 2,4p a.py", lines(2, 4));
    expect(mapOf(READ, codex("sed -i s/1/2/ a.py", ""), again)).toEqual(["a.py: lines 2–4"]);
  });
});

test("a range in a shared output is not claimed to be full", () => {
  expect(mapOf(codex("sed -n '1,20p' a.py && sed -n '1,20p' b.py", lines(1, 25)))).toEqual([
    "a.py: lines 1–20, or to its end",
    "b.py: lines 1–20, or to its end",
  ]);
});

test("a viewer's error in another language is no file", () => {
  expect(mapOf(codex("nl -ba a.py | head", "nl: a.py: Datei oder Verzeichnis nicht gefunden\n"))).toEqual([]);
});

test.each(["cp /tmp/a.py .", "mv new/a.py /p/"])("%s replaces the file in that folder", (command) => {
  expect(mapOf(READ, codex(command, ""))).toEqual(["a.py: stale"]);
});
