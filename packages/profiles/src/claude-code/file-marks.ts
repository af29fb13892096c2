import { tryJson } from "@context-lab/core";
import { recordOr, textOr } from "@context-lab/formats";
import { linesFrom } from "../tools/builders.ts";
import type { FileMarks, ShownFile } from "../tools/file-marks.ts";

const NUMBERED_LINES = String.raw`(?: *\d+[→\t][^\n]*(?:\n|$))+`;
const LEADING_LINES = new RegExp(`^${NUMBERED_LINES}`);
/** It writes an attached file out as a call of its read tool, in two reminders. Older versions quote the result as JSON. */
const AS_A_READ = new RegExp(
  String.raw`^Called the Read tool with the following input: (\{[^\n]*\})\s*(?:</system-reminder>\s*<system-reminder>\s*)?` +
    String.raw`Result of calling the Read tool:[ \n]?(?:("[^\n]*")|(${NUMBERED_LINES}))`,
  "gm",
);
/** Older logs have only the texts of an attachment, which `log-attachments.ts` puts a line each. */
const IN_OLDER_LOG = /^\[attachment\] file\n([^\n]+)\ntext\n\1\n(.*)$/s;

function attachedIn(text: string): ShownFile[] {
  const [, named, content] = IN_OLDER_LOG.exec(text) ?? [];
  if (named && content) {
    const lastBreak = content.lastIndexOf("\n");
    const shortPath = content.slice(lastBreak + 1);
    return [{ path: named, text: shortPath && named.endsWith(shortPath) ? content.slice(0, lastBreak) : content }];
  }
  return [...text.matchAll(AS_A_READ)].flatMap(([, input = "", quoted, numbered]) => {
    const { file_path, offset, limit } = recordOr(tryJson(input));
    const path = textOr(file_path);
    const shown = numbered ?? LEADING_LINES.exec(textOr(tryJson(quoted ?? "")))?.[0];
    const isCut = text.includes(`${path} was too large and has been truncated`);
    return path && shown ? [{ path, text: shown, lines: linesFrom(offset, limit), isCut }] : [];
  });
}

export const claudeCodeFileMarks: FileMarks = {
  ofRead(text) {
    if (text.startsWith("<system-reminder>Warning: the file exists but the contents are empty")) return { text: "" };
    const isCut = /^(<system-reminder>\s*)?\[Truncated: PARTIAL view/m.test(text);
    const lines = (isCut ? new RegExp(`^${NUMBERED_LINES}`, "m") : LEADING_LINES).exec(text)?.[0];
    if (lines === undefined) return null;
    // Anything else after the numbered lines means that this is another agent's result.
    return isCut || /^\s*(<system-reminder>|$)/.test(text.slice(lines.length)) ? { text: lines, isCut } : null;
  },
  ofShell(text) {
    const failed = /^(?:Error: )?Exit code (\d+)\n?/.exec(text);
    if (failed) return { text: text.slice(failed[0].length), exitCode: Number(failed[1]) };
    if (/^\(Bash completed with no output\)$/.test(text)) return { text: "" };
    const reset = /\n?Shell cwd was reset to [^\n]+\s*$/.exec(text);
    return reset && { text: text.slice(0, reset.index) };
  },
  attachedIn,
  stubs: [
    /^(<system-reminder>\s*)?(File unchanged since last read|Wasted call — file unchanged)/,
    /^\[Old tool result content cleared\]/,
    /^<system-reminder>Warning: the file exists but is shorter than/,
    /^Command running in background with ID/,
  ],
  failures: [/^<tool_use_error>/, /^The user doesn't want to (proceed|take this action)/, /^\[Request interrupted/],
  changeNotices: [
    /^Note: (.+?) (?:was modified, either by|changed on disk since)/gm,
    /^\[attachment\] edited_text_file\n(.+)/g,
  ],
  folderNotice: /^Shell cwd was reset to (.+)$/m,
};
