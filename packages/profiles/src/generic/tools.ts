import { type Json, textOr } from "@context-lab/formats";
import {
  changesUse,
  editUse,
  linesBetween,
  plainUse,
  planUse,
  readUse,
  replacementsIn,
  wholeNumber,
  writeUse,
} from "../tools/builders.ts";
import { shellUse } from "../tools/shell.ts";
import type { ToolUse } from "../tools/use.ts";

const PATHS = [
  "path",
  "file_path",
  "filePath",
  "filepath",
  "target_file",
  "relative_path",
  "filename",
  "file_name",
  "file",
];
const OLD_TEXTS = ["old_string", "old_str", "oldText", "old_text", "old", "search"];
const NEW_TEXTS = ["new_string", "new_str", "newText", "new_text", "new", "replace", "insert_text", "replacement_text"];
const READS = /\b(read|view|open|cat)(file)?\b|\bget file contents?\b/;
const WRITES = /\b((over|re)?write|create|save)(file)?\b/;
const EDITS = /\b(multi)?(edit|editor|patch|replace|insert|append|update|diff)(file)?\b/;
const SHELLS = /\b(bash|shell|terminal|exec|(run|execute) (command|cmd))\b/;
const NO_FILES = /\b(dir|directory|folder|url|browser|page)\b/;

/** A tool's name as words in lower case, so that `dispatch` is not taken for a `patch`, nor `spreadsheet` for a `read`. */
export function wordsOf(name: string): string {
  return name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[\W_]+/g, " ")
    .toLowerCase();
}

function firstOf(input: Json, keys: readonly string[]): unknown {
  return keys.map((key) => input[key]).find((value) => value !== undefined && value !== null);
}

function read(path: string, input: Json): ToolUse | null {
  const [first, last] = Array.isArray(input.view_range) ? input.view_range : [];
  const lines = linesBetween(
    first ?? firstOf(input, ["start_line", "startLine", "start_line_one_indexed"]),
    last ?? firstOf(input, ["end_line", "endLine", "end_line_one_indexed_inclusive", "head"]),
  );
  if (lines) return readUse(path, { lines });
  if (wholeNumber(input.tail)) return readUse(path, { portion: `the last ${wholeNumber(input.tail)} lines` });
  // An unknown tool may count these in lines or in bytes, and from 0 or from 1.
  const isNarrowed = ["offset", "limit", "length", "line_number", "page", "pages", "max_bytes"].some(
    (key) => input[key],
  );
  return readUse(path, { portion: isNarrowed ? "a part" : undefined });
}

function fileUse(words: string, input: Json): ToolUse | null {
  const path = textOr(firstOf(input, PATHS));
  if (NO_FILES.test(words)) return null;
  if (READS.test(words) && Array.isArray(input.paths)) {
    const paths = input.paths.map(textOr).filter(Boolean);
    const reads = paths.map((each) => ({ path: each, sharesOutput: paths.length > 1 }));
    return { ...plainUse("read", "Read", paths.join(", ")), reads };
  }
  if (words.endsWith("move file") && textOr(input.source) && textOr(input.destination))
    return changesUse([{ path: textOr(input.source), deletes: true }, { path: textOr(input.destination) }]);
  if (path === "") return null;
  if (READS.test(words)) return read(path, input);
  if (/\b(delete|remove) file\b/.test(words))
    return { ...plainUse("edit", "Delete", path), writes: [{ path, deletes: true }] };
  const content = firstOf(input, ["content", "contents", "file_text", "text"]);
  if (WRITES.test(words) && input.append !== true && input.mode !== "append") return writeUse(path, content);
  if (!EDITS.test(words) && !WRITES.test(words)) return null;
  const listed = replacementsIn(input.edits, "oldText", "newText");
  return editUse(path, listed.length > 0 ? listed : [[firstOf(input, OLD_TEXTS), firstOf(input, NEW_TEXTS)]]);
}

/** The arguments of a tool that nothing is known of, in a few words. */
function gistOf(input: Json, text: string): string {
  const values = Object.values(input).filter((value) => typeof value === "string" || typeof value === "number");
  if (values.length > 0) return values.slice(0, 3).join(", ");
  return text.trim() === "{}" ? "" : text;
}

/** Tells a tool that no profile knows by the words of its name and by its arguments. */
export function genericUse(name: string, input: Json, text: string): ToolUse {
  // The name of an MCP server says nothing of what its tool does.
  const tool = name.replace(/^mcp__.+?__/, "");
  const words = wordsOf(tool);
  // An editor such as `str_replace_editor` names its action in an argument.
  const action = /^\w+$/.test(textOr(input.command)) && firstOf(input, PATHS) ? wordsOf(textOr(input.command)) : words;
  const folder = firstOf(input, ["workdir", "cwd", "working_directory"]);
  const known =
    (SHELLS.test(words) ? shellUse(input.command ?? input.cmd, { description: input.description, folder }) : null) ??
    fileUse(action, input) ??
    (/\btodos?\b|todowrite/.test(words) ? planUse(input.todos, "content") : null);
  if (known) return known;
  // SWE-agent edits the file that is open, which only the result names.
  if (words === "edit" || words === "insert") return plainUse("edit", "Edit", "");
  const gist = gistOf(input, text);
  if (/\b(web|fetch|browse|browser)\b/.test(words)) return plainUse("web", tool, input.url ?? input.query ?? gist);
  if (/\b(grep|glob|search|find)\b/.test(words)) return plainUse("search", tool, input.pattern ?? input.query ?? gist);
  return plainUse("other", tool, gist);
}
