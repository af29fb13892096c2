import { type FileMarks, rangeOf, type Shown, type ShownFile } from "../tools/file-marks.ts";

const PART =
  /^\s*IMPORTANT: The file content has been truncated\.\nStatus: Showing lines (\d+)-(\d+) of (\d+) total lines\.\n[^\n]*\n\n--- FILE CONTENT \(truncated\) ---\n/;
const SHELL_HEAD = /^(?:<untrusted_context>\n)?(?:Command: .*?\nDirectory: [^\n]*\n)?(?:Output|Stdout): /s;
const SHELL_FOOT =
  /(?:\n(?:Error|Stderr|Exit Code|Signal|Background PIDs|Process Group PGID): [^\n]*)+(?:\n<\/untrusted_context>)?\s*$/;
const CUT_AMONG_MANY = "[WARNING: This file was truncated.";

function ofRead(text: string): Shown | null {
  const part = PART.exec(text);
  return part && { text: text.slice(part[0].length), lines: rangeOf(part[1], part[2]), totalLines: Number(part[3]) };
}

/** The files of a text in which a heading with the path, as the pattern's group, comes before each. */
function filesUnder(heading: RegExp, text: string): ShownFile[] {
  const [, ...pieces] = text.replace(/\n--- End of content ---.*$/s, "").split(heading);
  return pieces.flatMap((path, at) => {
    const content = pieces[at + 1] ?? "";
    return at % 2 === 0 ? [{ path, text: content, isCut: content.includes(CUT_AMONG_MANY), ...ofRead(content) }] : [];
  });
}

export const geminiCliFileMarks: FileMarks = {
  ofRead,
  ofShell(text) {
    const head = SHELL_HEAD.exec(text)?.[0];
    const foot = head === undefined ? null : SHELL_FOOT.exec(text.slice(-1000))?.[0];
    if (head === undefined || !foot) return null;
    const output = text.slice(head.length, -foot.length);
    return { text: output === "(empty)" ? "" : output, exitCode: Number(/Exit Code: (\d+)/.exec(foot)?.[1] ?? 0) };
  },
  namedIn: (text, tool) => (tool === "read_many_files" ? filesUnder(/^--- ((?:\/|[A-Za-z]:\\).+) ---\n\n/m, text) : []),
  attachedIn(text) {
    const start = text.indexOf("--- Content from referenced files ---");
    return start < 0 ? [] : filesUnder(/\n*^Content from @(.+):\n\n?/m, text.slice(start));
  },
  stubs: [/^Cannot display content of binary file/],
  failures: [/^\[Operation Cancelled\]/, /^Command was cancelled by user/],
};
