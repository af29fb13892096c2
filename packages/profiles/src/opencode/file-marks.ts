import { type FileMarks, rangeOf, type Shown } from "../tools/file-marks.ts";

const FILE =
  /^(?:<path>([^\n]+)<\/path>\n<type>file<\/type>\n<content>|<file>)\n?(.*?)\n*(?:^\(([^\n]*)\)\n)?^<\/(?:content|file)>/ms;

function shownBy([, path, text = "", note = ""]: RegExpMatchArray): Shown {
  const range = /Showing lines (\d+)-(\d+)(?: of (\d+))?/.exec(note);
  const total = range?.[3] ?? /^End of file - total (\d+) lines/.exec(note)?.[1];
  return {
    ...{ path, text, isCut: note.startsWith("File has more lines") },
    lines: range ? rangeOf(range[1], range[2]) : undefined,
    totalLines: total === undefined ? undefined : Number(total),
  };
}

export const opencodeFileMarks: FileMarks = {
  ofRead(text) {
    const found = /^<(path|file)>/.test(text) ? FILE.exec(text) : null;
    return found && shownBy(found);
  },
  attachedIn(text) {
    if (!text.includes("Called the Read tool with the following input: ")) return [];
    return [...text.matchAll(new RegExp(FILE, "gms"))]
      .map(shownBy)
      .flatMap(({ path, ...shown }) => (path ? [{ ...shown, path }] : []));
  },
  stubs: [/^<path>[^\n]+<\/path>\n<type>directory<\/type>/],
};
