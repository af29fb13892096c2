import type { FileWrite } from "./use.ts";

const FILE_HEAD = /^\*\*\* (Add|Update|Delete) File: (.+)$/m;

/** The changes of a patch in OpenAI's `apply_patch` format. */
export function writesOfPatch(patch: string): FileWrite[] {
  const [, ...pieces] = patch.split(FILE_HEAD);
  const writes: FileWrite[] = [];
  for (let at = 0; at < pieces.length; at += 3) {
    const [verb, named = "", body = ""] = pieces.slice(at, at + 3);
    const path = named.trim();
    const lines = body.split("\n").filter((line) => /^([ +-]|@@)/.test(line));
    const diff = lines.slice(lines[0] === "@@" ? 1 : 0).join("\n");
    const movedTo = /^\*\*\* Move to: (.+)$/m.exec(body)?.[1]?.trim();
    if (verb === "Add") writes.push({ path, content: lines.map((line) => `${line.slice(1)}\n`).join("") });
    else if (verb === "Delete") writes.push({ path, deletes: true });
    else if (movedTo) writes.push({ path, deletes: true }, { path: movedTo, diff });
    else writes.push({ path, diff });
  }
  return writes;
}
