import { readdir, stat } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import type { FoundLog } from "@context-lab/core";
import { LOG_KINDS } from "./kinds.ts";

export interface LogPlaces {
  environment: Readonly<Record<string, string | undefined>>;
  home: string;
}

export function usualFolders({ environment, home }: LogPlaces): { program: string; folder: string }[] {
  return LOG_KINDS.flatMap(({ program, folders }) => folders(environment, home).map((folder) => ({ program, folder })));
}

/** The logs in the programs' own folders, the newest first. No file is opened. Sub-agents come with their parent. */
export async function findLogFiles(places: LogPlaces): Promise<FoundLog[]> {
  const found: FoundLog[] = [];
  for (const { program, folder } of usualFolders(places)) {
    for (const entry of await readdir(folder, { recursive: true, withFileTypes: true }).catch(() => [])) {
      const path = join(entry.parentPath, entry.name);
      const facts =
        entry.isFile() && entry.name.endsWith(".jsonl") && !relative(folder, path).split(sep).includes("subagents")
          ? await stat(path).catch(() => null)
          : null;
      if (facts)
        found.push({
          program,
          path,
          name: path.slice(folder.length + 1),
          bytes: facts.size,
          modifiedAt: facts.mtime.toISOString(),
        });
    }
  }
  return found.sort((a, b) => b.modifiedAt.localeCompare(a.modifiedAt));
}
