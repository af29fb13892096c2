import { createReadStream } from "node:fs";
import { readdir, readFile, stat } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { isPassedOver, isStoreFile, messageOf, systemCode, UserError } from "@context-lab/core";
import { fileOf, type ImportFile } from "./importer.ts";

const CHUNK_BYTES = 256 * 1024;

export interface FileOnDisk extends ImportFile {
  /** Differs whenever the file has been written to. */
  version: string;
}

function unreadable(path: string, error: unknown): UserError {
  return new UserError(
    "invalid-input",
    systemCode(error) === "ENOENT" ? `${path} does not exist.` : `${path} cannot be read: ${messageOf(error)}.`,
  );
}

function orExplain<T>(path: string, pending: Promise<T>): Promise<T> {
  return pending.catch((error: unknown) => {
    throw unreadable(path, error);
  });
}

/** It ends at `size`, so that every pass over a growing file reads the same bytes. */
export function fileAt(path: string, size: number, name: string = path): ImportFile {
  return {
    name,
    size,
    async *open() {
      try {
        if (size > 0) yield* createReadStream(path, { end: size - 1, highWaterMark: CHUNK_BYTES });
      } catch (error) {
        throw unreadable(name, error);
      }
    },
  };
}

async function* filesBelow(path: string, optional: boolean): AsyncGenerator<FileOnDisk> {
  const found = await orExplain(path, stat(path));
  if (isStoreFile(basename(path)))
    throw new UserError("invalid-input", `${path} is a store. Open its folder with --data, or import an export of it.`);
  const version = `${found.size} ${found.mtimeMs}`;
  if (found.isDirectory()) {
    const entries = await orExplain(path, readdir(path, { withFileTypes: true }));
    const visible = entries.filter((entry) => !isPassedOver(entry.name) && (entry.isFile() || entry.isDirectory()));
    for (const name of visible.map((entry) => entry.name).sort()) yield* filesBelow(join(path, name), true);
  } else if (found.isFile()) yield { ...fileAt(path, found.size), optional, version };
  // A pipe can be read only once.
  else yield { ...fileOf(path, await orExplain(path, readFile(path))), version };
}

/**
 * The files at these paths, each once. A folder gives all below it, in name order, but for hidden ones and links. A log brings
 * the folder of its sub-agents.
 */
export async function* filesAt(paths: readonly string[]): AsyncGenerator<FileOnDisk> {
  const seen = new Set<string>();
  for (const path of paths) {
    const agents = join(path.replace(/\.jsonl(\.gz)?$/, ""), "subagents");
    const hasAgents = await stat(agents).then(
      (found) => found.isDirectory(),
      () => false,
    );
    for (const each of hasAgents ? [path, agents] : [path])
      for await (const file of filesBelow(each, false))
        if (!seen.has(resolve(file.name)) && seen.add(resolve(file.name))) yield file;
  }
}
