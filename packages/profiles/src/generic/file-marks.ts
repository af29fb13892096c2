import { isRecord, tryJson } from "@context-lab/core";
import { type FileMarks, rangeOf, type Shown, type ShownFile } from "../tools/file-marks.ts";

const SWE_AGENT_FOOT = /\n\(Open file: [^\n]*\)\n\(Current directory: [^\n]*\)\nbash-\$\s*$/;
const SWE_AGENT_WINDOW =
  /^\[File: ([^\n]+) \((\d+) lines total\)\]\r?\n(?:\(\d+ more lines above\)\r?\n)?((?:\d+:[^\n]*\n?)+)/m;

/** SWE-agent shows a window on the open file after every command that opens, scrolls or changes it. */
function windowIn(text: string): ShownFile[] {
  const [, path, total, shown] =
    (/^(\[File: |File updated|Text replaced)/.test(text) && SWE_AGENT_WINDOW.exec(text)) || [];
  if (!path || !shown) return [];
  const numbers = shown.match(/^\d+/gm) ?? [];
  return [{ path, text: shown, lines: rangeOf(numbers[0], numbers.at(-1)), totalLines: Number(total) }];
}

/** A format that takes only objects as results has the text in a member. */
function ofWrapped(text: string): Shown | null {
  const value = text.startsWith('{"output":') ? tryJson(text) : null;
  return isRecord(value) && Object.keys(value).length === 1 && typeof value.output === "string"
    ? { text: value.output }
    : null;
}

/** mini-swe-agent has no tools. It runs the one code block of a reply, and answers with a message that starts with the exit code. */
export function commandInReply(reply: string, answer: string): string | undefined {
  if (!answer.startsWith("<returncode>")) return undefined;
  const blocks = [...reply.matchAll(/^```(?:bash|mswea_bash_command)\s*\n(.*?)\n```/gms)];
  return blocks.length === 1 ? blocks[0]?.[1] : undefined;
}

export const genericFileMarks: FileMarks = {
  ofRead(text) {
    const editor = /^Here's the (?:result of running `cat -n` on|content of) [^\n]+:\r?\n/.exec(text);
    if (editor) return { text: text.slice(editor[0].length).replace(SWE_AGENT_FOOT, "") };
    // The lab's own read tool ends a part in this way.
    const part = /\n\(Characters (\d+) to (\d+) of (\d+)\.[^\n]*\)$/.exec(text);
    if (part) return { text: text.slice(0, part.index), portion: `characters ${part[1]}–${part[2]} of ${part[3]}` };
    return ofWrapped(text);
  },
  ofShell(text) {
    const coded = /^<returncode>(-?\d+)<\/returncode>\s*(?:<output>\n?(.*)<\/output>\s*$)?/s.exec(text);
    if (coded) return { text: coded[2] ?? text, exitCode: Number(coded[1]), isCut: coded[2] === undefined };
    return SWE_AGENT_FOOT.test(text) ? { text: text.replace(SWE_AGENT_FOOT, "") } : ofWrapped(text);
  },
  namedIn: windowIn,
  stubs: [
    /^Here's the files and directories up to/,
    /^\[[^\]\n]{0,80}\b(cleared|omitted|removed|elided)\b[^\]\n]{0,80}\]\s*$/i,
  ],
  // A long text that starts like an error is more likely a log that was read.
  errors: [
    /^(?=.{0,1000}$)(Error\b|error:|ERROR:|ENOENT\b|File not found|No such file|\w+Error: |Failed to |\{\s*"error"\s*:)/s,
  ],
  failures: [/^Your proposed edit has introduced new syntax error/, /^No replacement was performed/],
  changeNotices: [
    /(?<!\S)["'`]?([^\s"'`]+)["'`]? (?:(?:was|has been|has) (?:modified|changed|edited|updated)|changed on disk)\b/g,
  ],
  folderNotice: /^\(Current directory: (.+)\)$/m,
};
