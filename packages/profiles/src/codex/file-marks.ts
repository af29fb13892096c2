import { tryJson } from "@context-lab/core";
import { recordOr } from "@context-lab/formats";
import type { FileMarks, Shown } from "../tools/file-marks.ts";

const HEAD_LINE =
  "Chunk ID: |Wall time:? |Process (?:exited|running) with |Original token count: |Exit code: |Total output lines: |Script (?:completed|failed|running)";
const HEAD = new RegExp(String.raw`^(?:(?:${HEAD_LINE})[^\n]*\n)+Output:\n?`);

/** Older versions answer in JSON, and so does a script that prints a whole result. */
function ofJson(text: string): Shown | null {
  const { output, metadata, exit_code } = recordOr(text.startsWith("{") ? tryJson(text) : null);
  const exitCode = recordOr(metadata).exit_code ?? exit_code;
  return typeof output === "string" && typeof exitCode === "number" ? { text: output, exitCode } : null;
}

export const codexFileMarks: FileMarks = {
  ofShell(text) {
    const head = HEAD.exec(text)?.[0];
    if (head === undefined) return ofJson(text);
    // A script's head and its output are two parts of the result, with a line break between them.
    const output = text.slice(head.length).replace(head.startsWith("Script") ? /^\n/ : /^/, "");
    const exitCode = head.startsWith("Script failed") ? "1" : /(?:exited with code|Exit code:) (-?\d+)/.exec(head)?.[1];
    return (
      ofJson(output) ?? { text: output, exitCode: Number(exitCode ?? 0), isCut: /running|Total output/.test(head) }
    );
  },
  failures: [
    /^(apply_patch verification failed|aborted( by user|$)|failed to parse function arguments|unsupported call)/,
    /^((exec command|patch) rejected|exec_command failed|failed in sandbox|execution error)/,
  ],
};
