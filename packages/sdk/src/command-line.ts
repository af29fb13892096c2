import { realpathSync, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { isPostgresUrl } from "@context-lab/store";
import type { ContextLab, OpenOptions } from "./open.ts";
import { dataFolder } from "./store-place.ts";

type Installed = Pick<ContextLab, "distFolder" | "dataFolder" | "storeName" | "environment">;

const IS_WINDOWS = process.platform === "win32";
/** npm and npx put these folders on the path of what they start, so the user's own shell does not have them. */
const ADDED_BY_NPM = /[/\\]node_modules[/\\]\.bin[/\\]?$/;
/** The shell stops at an unset variable, where the command would quietly use another store. */
const WITH_DATABASE_URL = `CONTEXT_LAB_DATABASE_URL="\${CONTEXT_LAB_DATABASE_URL:?}"`;

/** A text as one word of a shell line. */
export function shellWord(text: string): string {
  if (IS_WINDOWS) return /^[\w:./\\-]+$/.test(text) ? text : `"${text}"`;
  return /^[\w@+:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    // A folder of the path may be missing, unreadable or no folder, and a shell passes over each of these.
    return false;
  }
}

/** Whether a shell that is given this name would start this very file. */
function isOnPath(name: string, file: string, { environment }: Installed): boolean {
  const found = (environment.PATH ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !ADDED_BY_NPM.test(folder))
    .map((folder) => join(folder, name))
    .find(isFile);
  return found !== undefined && isFile(file) && realpathSync(found) === realpathSync(file);
}

/** SQLite's binding was built for the Node that runs now, so no other will do. */
function programOf(lab: Installed): string[] {
  const script = join(lab.distFolder, "cli.js");
  if (isOnPath("context-lab", script, lab)) return ["context-lab"];
  return [isOnPath(IS_WINDOWS ? "node.exe" : "node", process.execPath, lab) ? "node" : process.execPath, script];
}

export function needsDatabaseUrl({ storeName }: Installed): boolean {
  return isPostgresUrl(storeName);
}

/**
 * What to type before a command's name, in any folder, to run this very install on this very store. It never holds the
 * database's URL. A reader on another machine has an install of their own, and shares only a database with this one.
 */
export function commandLine(lab: Installed, { isElsewhere = false } = {}): string {
  const variable = needsDatabaseUrl(lab) && !IS_WINDOWS ? [WITH_DATABASE_URL] : [];
  if (isElsewhere && needsDatabaseUrl(lab)) return [...variable, "context-lab"].join(" ");
  const isUsualFolder = lab.dataFolder === dataFolder({}) && !lab.environment.CONTEXT_LAB_DATA;
  const words = [...programOf(lab), ...(isUsualFolder ? [] : ["--data", lab.dataFolder])];
  return [...variable, ...words.map(shellWord)].join(" ");
}

/** Makes the commands that a message quotes, such as `context-lab verify`, those of this install and this store. */
export function withOwnCommands(message: string, options: OpenOptions): string {
  const installed = (): Installed => ({
    ...options,
    dataFolder: dataFolder(options),
    storeName: options.databaseUrl ?? "",
  });
  return message.replace(/(?<=`)context-lab(?= )/g, () => commandLine(installed()));
}
