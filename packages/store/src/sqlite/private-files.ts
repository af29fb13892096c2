import { chmodSync, readdirSync, statSync } from "node:fs";
import { basename, dirname } from "node:path";

const BESIDE_A_STORE = [".gitignore", "scratch", "skills", "spool", "server.json"];
const STICKY = 0o1000;

function closeToOthers(path: string): void {
  try {
    const { mode } = statSync(path);
    if (mode & 0o077 && !(mode & STICKY)) chmodSync(path, mode & 0o700);
  } catch {
    // The log may not exist, and some file systems keep no permissions.
  }
}

/**
 * A store that was copied, or a folder that the user made, is often open to everyone. A folder that holds other things
 * too, such as `--data .`, keeps its permissions.
 */
export function makePrivate(file: string): void {
  const files = [file, `${file}-wal`, `${file}-shm`];
  const folder = dirname(file);
  for (const path of files) closeToOthers(path);
  const own = [...files.map((path) => basename(path)), ...BESIDE_A_STORE];
  if (readdirSync(folder).every((name) => own.includes(name))) closeToOthers(folder);
}
