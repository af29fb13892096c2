import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { LIMITS, messageOf, systemCode, UserError } from "@context-lab/core";
import { tooLarge } from "./file-text.ts";
import type { ImportFile } from "./import.ts";

async function orExplain<T>(path: string, pending: Promise<T>): Promise<T> {
  try {
    return await pending;
  } catch (error) {
    const missing = systemCode(error) === "ENOENT";
    throw new UserError(
      "invalid-input",
      missing ? `${path} does not exist.` : `${path} cannot be read: ${messageOf(error)}.`,
    );
  }
}

/** The files at these paths, one at a time. A folder gives all below it, in name order, but for hidden ones and links. */
export async function* filesAt(paths: readonly string[], optional = false): AsyncGenerator<ImportFile> {
  for (const path of paths) {
    const found = await orExplain(path, stat(path));
    if (found.isDirectory()) {
      const entries = await orExplain(path, readdir(path, { withFileTypes: true }));
      const visible = entries.filter((entry) => !entry.name.startsWith(".") && (entry.isFile() || entry.isDirectory()));
      yield* filesAt(visible.map(({ name }) => join(path, name)).sort(), true);
    } else if (found.size > LIMITS.importBytes) throw tooLarge(path);
    else yield { name: path, bytes: await orExplain(path, readFile(path)), optional };
  }
}
