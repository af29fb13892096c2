import { type FileMarks, rangeOf } from "../tools/file-marks.ts";

export const piFileMarks: FileMarks = {
  ofRead(text) {
    const cut = /\n\n\[Showing lines (\d+)-(\d+) of (\d+)[^\n]*Use offset=\d+ to continue\.\]$/.exec(text);
    if (cut) return { text: text.slice(0, cut.index), lines: rangeOf(cut[1], cut[2]), totalLines: Number(cut[3]) };
    const rest = /\n\n\[(\d+) more lines in file\. Use offset=(\d+) to continue\.\]$/.exec(text);
    return rest && { text: text.slice(0, rest.index), totalLines: Number(rest[1]) + Number(rest[2]) - 1 };
  },
  ofShell(text) {
    const failed = /\n*Command exited with code (\d+)$/.exec(text.slice(-60));
    if (failed) return { text: text.slice(0, -failed[0].length), exitCode: Number(failed[1]) };
    return text === "(no output)" ? { text: "" } : null;
  },
  attachedIn: (text) =>
    text.startsWith('<file name="')
      ? [...text.matchAll(/^<file name="([^"\n]+)">\n(.*?)\n<\/file>$/gms)].map(([, path = "", content = ""]) => ({
          path,
          text: content,
        }))
      : [],
  stubs: [/^\[Line \d+ is [^\n]*exceeds [^\n]*limit/],
};
