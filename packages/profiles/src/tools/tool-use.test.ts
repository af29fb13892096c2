import { describe, expect, test } from "vitest";
import { toolUse } from "./tool-use.ts";

const use = (name, input) => toolUse({ name, arguments: typeof input === "string" ? input : JSON.stringify(input) });
const brief = ({ path, lines, portion }) =>
  [path, lines && `${lines.from}-${lines.to ?? "end"}`, portion].filter(Boolean).join(" ");
const reads = (command) => use("bash", { command }).reads.map(brief);
const writes = (command) => use("bash", { command }).writes.map(({ path, deletes }) => (deletes ? `rm ${path}` : path));
const PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x = 1\n+x = 2\n*** Add File: b.py\n+y = 1\n*** End Patch";

describe("shell reads", () => {
  test.each([
    ["cat a.py", ["a.py"]],
    ["cat -n 'my notes.md' ./src/../b.py", ["my notes.md", "b.py"]],
    ["cat < a.py", ["a.py"]],
    ["sed -n '10,40p' a.py", ["a.py 10-40"]],
    ["sed -n '1,5p;20,+2p;90,$p' a.py", ["a.py 1-5", "a.py 20-22", "a.py 90-end"]],
    ["sed -n -e 7p a.py", ["a.py 7-7"]],
    ["nl -ba a.py | sed -n '120,180p'", ["a.py 120-180"]],
    ["nl -b a a.py", ["a.py"]],
    ["head a.py", ["a.py 1-10"]],
    ["head -30 a.py; head -n 5 b.py", ["a.py 1-30", "b.py 1-5"]],
    ["tail -n +50 a.py | head -n 10", ["a.py 50-59"]],
    ["tail -20 a.log", ["a.log the last 20 lines"]],
    ["head -c 200 a.bin", ["a.bin the first 200 bytes"]],
    ["cd src && cat a.py && cd ../lib &&\n cat b.py 2>&1", ["src/a.py", "lib/b.py"]],
    ["bash -lc 'cd src && cat a.py'; cat b.py", ["src/a.py", "b.py"]],
    ["LC_ALL=C /bin/cat a.py # and b.py", ["a.py"]],
    ["cat a.py; for f in *; do cat b.py; done", ["a.py"]],
  ])("%s", (command, wanted) => expect(reads(command)).toEqual(wanted));

  test.each([
    "cat a.py | grep def",
    "cat a.py | wc -l",
    "cat a.py > b.py",
    "cat *.py",
    'cat "$FILE"',
    "cat $(ls | head -1)",
    "cat a.py b.py | head -5",
    "sed -n '/def/p' a.py",
    "sed 's/a/b/' a.py",
    "tail -f a.log",
    "npm test | tail -5",
    "echo 'cat a.py'",
    "cd $DIR && cat a.py",
    "make || cat a.log",
    "test -f a.py && cat a.py; ls",
    "cat 'a.py",
    "python - <<EOF\ncat a.py\nEOF",
  ])("%s shows no file", (command) => expect(reads(command)).toEqual([]));
});

describe("shell writes", () => {
  test.each([
    ["echo x > a.txt; echo y >>b.txt", ["a.txt", "b.txt"]],
    ["make 2>&1 >/dev/null | tee -a build.log", ["build.log"]],
    ["sed -i 's/a/b/' a.py b.py", ["a.py", "b.py"]],
    ["sed -i '' -e 's/a/b/' a.py", ["a.py"]],
    ["perl -pi -e 's/a/b/' a.py", ["a.py"]],
    ["cd src && rm -f a.py && mv b.py c.py", ["rm src/a.py", "rm src/b.py", "src/c.py"]],
    ["git checkout main -- a.py; git restore --staged b.py; git checkout dev", ["a.py"]],
    [`apply_patch <<'EOF'\n${PATCH}\nEOF`, ["a.py", "b.py"]],
    ["grep '>' a.py; sed -n 1p a.py", []],
    [`git commit -m "$(cat <<'EOF'\nSay "a > b.py" and stop\nEOF\n)" && rm c.py`, ["rm c.py"]],
  ])("%s", (command, wanted) => expect(writes(command)).toEqual(wanted));

  test("a here-document is the file's content, unless it is appended or expanded", () => {
    const written = (command) => use("bash", { command }).writes;
    expect(written("cat > a.sh <<'EOF'\necho $HOME > b\nEOF")).toEqual([{ path: "a.sh", content: "echo $HOME > b\n" }]);
    expect(written("cat <<EOF | tee a.txt\nx\nEOF")).toEqual([{ path: "a.txt", content: "x\n" }]);
    expect(written("cat > a.sh <<EOF\necho $HOME\nEOF")).toEqual([{ path: "a.sh" }]);
    expect(written("cat >> a.sh <<'EOF'\nx\nEOF")).toEqual([{ path: "a.sh" }]);
  });
});

describe("each agent's tools", () => {
  test.each([
    ["Read", { file_path: "/p/a", offset: 10, limit: 5 }, "/p/a 10-14"],
    ["read", { filePath: "/p/a", limit: 5 }, "/p/a 1-5"],
    ["read", { path: "a", offset: 3 }, "a 3-end"],
    ["read_file", { file_path: "a", start_line: 2, end_line: 9 }, "a 2-9"],
    ["read_file", { absolute_path: "/p/a", offset: 10, limit: 5 }, "/p/a 11-15"],
    ["shell", { command: ["bash", "-lc", "cat a"], workdir: "/p" }, "/p/a"],
    ["shell", { command: ["sed", "-n", "1,9p", "my file"] }, "my file 1-9"],
    ["exec_command", { cmd: "cat /q/a", workdir: "/p" }, "/q/a"],
    ["exec", "const r = await tools.exec_command({cmd: 'cat \"a (1)\"', workdir: `/p`,}); text(r.output);", "/p/a (1)"],
    ["run_shell_command", { command: "cat a", dir_path: "src" }, "src/a"],
    ["str_replace_editor", { command: "view", path: "/p/a", view_range: [5, -1] }, "/p/a 5-end"],
    ["mcp__disk__read_text_file", { path: "a", head: 3 }, "a 1-3"],
    ["open", { path: "a", line_number: 40 }, "a a part"],
    ["react_read", { ref: "notes/a" }, "notes/a"],
  ])("%s %j reads %s", (name, input, wanted) => expect(use(name, input).reads.map(brief)).toEqual([wanted]));

  test.each([
    ["Edit", { file_path: "a", old_string: "k\nx\nz", new_string: "k\ny\nz" }],
    ["edit", { filePath: "a", oldString: "k\nx\nz", newString: "k\ny\nz" }],
    ["edit", { path: "a", edits: [{ oldText: "k\nx\nz", newText: "k\ny\nz" }] }],
    ["replace", { file_path: "a", old_string: "k\nx\nz", new_string: "k\ny\nz" }],
    ["str_replace_editor", { command: "str_replace", path: "a", old_str: "k\nx\nz", new_str: "k\ny\nz" }],
    ["apply_patch", "*** Begin Patch\n*** Update File: a\n@@\n k\n-x\n+y\n z\n*** End Patch"],
  ])("%s %j is an edit", (name, input) =>
    expect(use(name, input)).toMatchObject({
      action: "edit",
      subject: "a",
      writes: [{ path: "a", diff: " k\n-x\n+y\n z" }],
    }),
  );

  test("a script's patch counts, and its read does only if the script prints the result as it is", () => {
    const patched = use("exec", `const patch = ${JSON.stringify(PATCH)};\ntext(await tools.apply_patch(patch));`);
    expect(patched.writes).toEqual([
      { path: "a.py", diff: "-x = 1\n+x = 2" },
      { path: "b.py", content: "y = 1\n" },
    ]);
    const reading = 'const r = await tools.exec_command({cmd: "cat a"});';
    for (const rest of ["", "text(r.output.slice(0, 9));", "text(r.output.length);"])
      expect(use("exec", reading + rest).reads, rest).toEqual([]);
  });

  test.each([
    ["TodoWrite", { todos: [{ content: "Test", status: "in_progress" }] }],
    ["update_plan", { plan: [{ step: "Test", status: "in_progress" }] }],
    ["write_todos", { todos: [{ description: "Test", status: "in_progress" }] }],
    ["write_todos", { todos: [{ content: "Test", status: "in_progress" }] }],
  ])("%s %j sets the plan", (name, input) =>
    expect(use(name, input).plan).toEqual({ kind: "set", tasks: [{ text: "Test", status: "active" }] }),
  );

  test.each([
    ["Read", "{broken"],
    ["Read", { file_path: 7 }],
    ["constructor", {}],
    ["dispatch_review", { path: "a" }],
    ["mcp__editor__list_directory", { path: "a" }],
    ["Bash", { command: "cat a", run_in_background: true }],
  ])("%s %j touches no file", (name, input) => expect(use(name, input)).toMatchObject({ reads: [], writes: [] }));
});
