import {
  type CommitDiff,
  decodeText,
  isBinary,
  linksOf,
  listTree,
  type ObjectReader,
  type PublishedFile,
  readObject,
  UserError,
} from "@context-lab/core";
import { structuredPatch } from "diff";

const PATCHED_FILES = 100;
const PATCHED_BYTES = 512 * 1024;
const CHANGED_LINES = 2_000;

async function commitLinks(objects: ObjectReader, oid: string): Promise<string[]> {
  const object = await readObject(objects, oid);
  if (object.type !== "commit")
    throw new UserError("invalid-input", `${oid} is a ${object.type}. Give the id of a commit.`);
  return linksOf(object);
}

async function filesOf(objects: ObjectReader, commit: string | undefined): Promise<Map<string, PublishedFile>> {
  const [tree] = commit ? await commitLinks(objects, commit) : [];
  return new Map((tree ? await listTree(objects, tree) : []).map((file) => [file.path, file]));
}

async function textOf(objects: ObjectReader, file: PublishedFile | undefined): Promise<string | null> {
  if (!file) return "";
  const bytes = file.bytes > PATCHED_BYTES ? null : (await readObject(objects, file.oid)).bytes;
  return bytes && !isBinary(bytes) ? decodeText(bytes) : null;
}

/** In a unified diff, an empty range names the line before it. */
function rangeOf(start: number, lines: number): string {
  return `${lines === 0 ? start - 1 : start},${lines}`;
}

async function patchOf(objects: ObjectReader, before?: PublishedFile, after?: PublishedFile): Promise<string | null> {
  const [old, next] = [await textOf(objects, before), await textOf(objects, after)];
  if (old === null || next === null) return null;
  const patch = structuredPatch("", "", old, next, "", "", { context: 3, maxEditLength: CHANGED_LINES });
  const lines = patch?.hunks.flatMap((hunk) => [
    `@@ -${rangeOf(hunk.oldStart, hunk.oldLines)} +${rangeOf(hunk.newStart, hunk.newLines)} @@`,
    ...hunk.lines,
  ]);
  return lines?.join("\n") ?? null;
}

export async function commitDiff(objects: ObjectReader, commit: string): Promise<CommitDiff> {
  const [, parent] = await commitLinks(objects, commit);
  const [before, after] = [await filesOf(objects, parent), await filesOf(objects, commit)];
  const files: CommitDiff["files"] = [];
  for (const path of [...new Set([...before.keys(), ...after.keys()])].sort()) {
    const [old, next] = [before.get(path), after.get(path)];
    if (old?.oid === next?.oid) continue;
    const patch = files.length < PATCHED_FILES ? await patchOf(objects, old, next) : null;
    files.push({ path, change: old && next ? "changed" : old ? "removed" : "added", patch });
  }
  return { files };
}
