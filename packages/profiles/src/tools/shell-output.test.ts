import { expect, test } from "vitest";
import { fileOutcome } from "./results.ts";
import { toolUse } from "./tool-use.ts";

/** Null for a file that shares the whole output. */
function textsOf(command, text) {
  const use = toolUse({ name: "Bash", arguments: JSON.stringify({ command }) });
  const { shown } = fileOutcome("Bash", use, { ok: true, text });
  return shown.map(({ read, shown }) => (read.sharesOutput ? null : shown.text));
}

test.each([
  ["head -5 a b", "==> a <==\n1\n2\n\n==> b <==\n3\n", ["1\n2\n", "3\n"]],
  ["cd src && tail -n +1 a b", "==> a <==\n1\n==> b <==\n3", ["1", "3"]],
  ["cat a; echo '--- b'; cat b", "1\n2\n--- b\n3\n", ["1\n2\n", "3\n"]],
  ["printf '\\n# %s\\n' a && cat a && echo && echo '# b' && cat b", "# a\n1\n\n# b\n3", ["1\n", "3"]],
  ["git status; echo ===; cat a", "clean\n===\n1\n", ["1\n"]],
  ["sed -n 1,2p a; sed -n 7p b", "1\n2\n7\n", ["1\n2\n", "7\n"]],
  ["nl -ba a | sed -n 4,90p; nl -ba b", "  4\tx\n  5\ty\n  1\tz\n", ["  4\tx\n  5\ty\n", "  1\tz\n"]],
  ["cat a b; echo ===; cat c", "1\n2\n===\n3\n", [null, null, "3\n"]],
  ["sed -n 1,2p a; sed -n 1,2p b", "1\n2\n3\n", [null, null]],
  ["cat a; echo ---; cat b", "---\n1\n---\n3\n", [null, null]],
  ["cat a; echo; cat b", "1\n\n3\n", [null, null]],
  ["cat a; echo $NAME; cat b", "1\nb\n3\n", [null, null]],
  ["echo ===; cat a $MORE", "===\n1\n2\n", [null]],
  ["cat a; echo ===; cat b", "1\n…900 tokens truncated…\n3\n", [null, null]],
])("%s, which printed %j", (command, output, texts) => expect(textsOf(command, output)).toEqual(texts));
