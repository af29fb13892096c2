import { isBuiltin } from "node:module";
import { parse } from "node:path";
import { SOURCE_FILE } from "./program-files.ts";

/** Ruby names what it loads as JavaScript does, in a string. */
export type Language = "python" | "quoted imports";

/**
 * The packages that either read no base URL variable, or go to its provider without one. Any other may be a company's own
 * client, with a gateway to fall back on. One that is missing here costs little: its calls need the provider's own key.
 */
const KNOWN_PACKAGES =
  /^(openai|@anthropic-ai\/sdk|@google\/genai|ai|@ai-sdk\/(openai|anthropic|google)|undici|https?-proxy-agent|dotenv|zod)(\/|$)/;
const KNOWN_MODULES = new Set(
  `openai anthropic google httpx requests dotenv pydantic
  __future__ argparse asyncio base64 collections concurrent contextlib copy csv dataclasses datetime enum functools gzip hashlib
  http io itertools json logging math os pathlib random re socket ssl string sys textwrap threading time traceback typing urllib
  uuid`.split(/\s+/),
);

const QUOTED_IMPORT = /\b(?:from|import|require)[\s(]{0,40}["'`]([^"'`\s]+)["'`]/g;
const COMPUTED_IMPORT = /\b(?:import|require)\(\s{0,40}[^"'`\s]/;
const PYTHON_IMPORT = /(?:^|[;:])[ \t]{0,200}(?:from ([\w.]+) import\b|import ([\w., ]+))/gm;

/** A settings file has none. */
export function languageOfFile(path: string): Language | null {
  if (!SOURCE_FILE.test(path)) return null;
  return path.endsWith(".py") ? "python" : "quoted imports";
}

export function languageOfRunner(command: string): Language {
  return parse(command).name.startsWith("python") ? "python" : "quoted imports";
}

function importsOtherModules(text: string, ownModules: ReadonlySet<string>): boolean {
  const names = [...text.matchAll(PYTHON_IMPORT)].flatMap(([, from, list = ""]) => (from ?? list).split(","));
  // A relative import begins with a dot, so its first name is empty.
  const firstNames = names.map((name) => name.trim().split(/[. ]/)[0] ?? "").filter(Boolean);
  return text.includes("__import__") || firstNames.some((name) => !KNOWN_MODULES.has(name) && !ownModules.has(name));
}

/** Whether a source loads a package that may have an address of its own. `ownModules` are the program's files and folders. */
export function importsOtherPackages(
  text: string,
  language: Language | null,
  ownModules: ReadonlySet<string>,
): boolean {
  if (language === null) return false;
  if (language === "python") return importsOtherModules(text, ownModules);
  const names = [...text.matchAll(QUOTED_IMPORT)].map(([, name = ""]) => name.split("/node_modules/").at(-1) ?? "");
  const isOther = (name: string): boolean => !name.startsWith(".") && !isBuiltin(name) && !KNOWN_PACKAGES.test(name);
  return COMPUTED_IMPORT.test(text) || names.some(isOther);
}
