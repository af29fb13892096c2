import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { STORE_FILE } from "@context-lab/store";
import Sqlite from "better-sqlite3";
import { onTestFinished } from "vitest";

function filesNamed(folder, pattern) {
  const spools = join(folder, "spool");
  const names = existsSync(spools) ? readdirSync(spools, { recursive: true }) : [];
  return names
    .filter((name) => pattern.test(name))
    .map((name) => join(spools, name))
    .sort();
}

/** The files of calls in every spool of a data folder. */
export const spooledFiles = (folder) => filesNamed(folder, /-r_\w+$/);

export const spareFiles = (folder) => filesNamed(folder, /spare-[\w-]+$/);

export const spooledText = (folder) =>
  [...spareFiles(folder), ...spooledFiles(folder)].map((file) => readFileSync(file, "latin1")).join("");

/** Takes the writer's lock through a connection of its own. Returns the function that lets it go. */
export function lockStore(folder) {
  const db = new Sqlite(join(folder, STORE_FILE));
  db.exec("begin immediate");
  const unlock = () => void db.close();
  onTestFinished(unlock);
  return unlock;
}
