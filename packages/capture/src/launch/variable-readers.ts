import { readdir } from "node:fs/promises";
import { basename, dirname, join, parse, resolve } from "node:path";
import { PROVIDERS } from "@context-lab/formats";
import { importsOtherPackages, type Language, languageOfFile, languageOfRunner } from "./packages.ts";
import { ENV_FILE, isFile, type ProgramFiles, programFilesOf, RUNNER, textIn } from "./program-files.ts";

const VARIABLES = PROVIDERS.flatMap(({ usual }) => usual);
const RELATIVE_IMPORT = /\b(?:from|import|require)[\s(]{0,40}["'`](\.\.?\/[^"'`\n]*)/g;
/** Signs that a program runs code from somewhere else: another process, or a changed search path. */
const OTHER_CODE = /\b(child_process|subprocess|execa|os\.(system|exec\w+|popen)|sys\.path|require_relative)\b/;
/** A string that starts as a relative path does, or as a bundler's alias for one. */
const OWN_PATH = /["'`](\.\.?\/|[@~]\/|#\w)/;

interface Source {
  folder: string;
  text: string;
  language: Language | null;
}

async function sourcesIn(files: readonly string[]): Promise<Source[]> {
  const sources: Source[] = [];
  for (const file of files)
    sources.push({ folder: dirname(file), text: await textIn(file), language: languageOfFile(file) });
  return sources;
}

/** A script that names nothing in its folder is the whole program, whatever else lies there. */
async function standsAlone(entries: readonly Source[], { scripts, roots }: ProgramFiles): Promise<boolean> {
  const text = entries.map((entry) => entry.text).join("\n");
  const words = new Set(text.match(/[\w-]+/g));
  for (const root of roots)
    for (const name of await readdir(root).catch(() => []))
      if (!scripts.includes(join(root, name)) && words.has(parse(name).name)) return false;
  return !OWN_PATH.test(text);
}

function reachesOutside({ folder, text }: Source, { folders }: ProgramFiles): boolean {
  const imported = [...text.matchAll(RELATIVE_IMPORT)].map(([, path = ""]) => resolve(folder, path));
  return OTHER_CODE.test(text) || imported.some((path) => !folders.has(path) && !folders.has(dirname(path)));
}

/** All of a program's own text, or null where it runs code that is neither read nor known. */
async function wholeSourceOf(command: readonly string[]): Promise<Source[] | null> {
  const program = await programFilesOf(command);
  const { scripts, inline, files, isComplete } = program;
  // Any other command may be a tool that only takes a source file as its input, as `aider app.py` does.
  const [first = "", ...args] = command;
  const operands = args.filter((arg) => !/^(-.+|run|python[\d.]*)$/.test(arg));
  const entry = RUNNER.test(parse(first).name) && !args.includes("-m") ? operands[0] : first;
  if (inline === null && !(scripts.includes(resolve(entry ?? "")) && (await isFile(resolve(entry ?? ""))))) return null;
  const inlined = inline === null ? [] : [{ folder: process.cwd(), text: inline, language: languageOfRunner(first) }];
  let sources = [...inlined, ...(await sourcesIn(scripts))];
  if (!(await standsAlone(sources, program))) {
    if (!isComplete) return null;
    sources = [...inlined, ...(await sourcesIn(files.filter((file) => !ENV_FILE.test(basename(file)))))];
  }
  const ownModules = new Set([...files, ...program.folders].map((path) => parse(path).name));
  const usesUnreadCode = (source: Source): boolean =>
    reachesOutside(source, program) || importsOtherPackages(source.text, source.language, ownModules);
  return sources.some(usesUnreadCode) ? null : sources;
}

/**
 * The base URL variables that a program's own code is known not to read. Only its SDKs can, and without a variable those go
 * to their provider. Settings classes name a variable in small letters, or by a prefix and a field.
 */
export async function variablesLeftToSdks(command: readonly string[]): Promise<ReadonlySet<string>> {
  const sources = await wholeSourceOf(command);
  const isNamed = (variable: string): boolean => {
    const name = new RegExp(`${variable}|_prefix\\W{1,9}${variable.split("_")[0]}_|[}"']_(BASE_URL|API_BASE)`, "i");
    return sources?.some(({ text }) => name.test(text)) ?? true;
  };
  return new Set(VARIABLES.filter((variable) => !isNamed(variable)));
}
