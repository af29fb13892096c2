import { textOr } from "@context-lab/formats";
import {
  editUse,
  linesBetween,
  linesFrom,
  plainUse,
  planUse,
  readUse,
  wholeNumber,
  writeUse,
} from "../tools/builders.ts";
import { shellUse } from "../tools/shell.ts";
import type { ToolReader, Tools } from "../tools/use.ts";

const grep: ToolReader = (input) =>
  plainUse("search", "Grep", input.pattern ?? input.query, input.dir_path ?? input.path);
const agent: ToolReader = (input) => plainUse("agent", "Agent", input.prompt ?? input.objective, input.agent_name);

export const geminiCliTools: Tools = {
  read_file({ file_path, absolute_path, start_line, end_line, offset, limit }) {
    // Older versions take an offset, which counts from 0.
    const lines = linesBetween(start_line, end_line) ?? linesFrom((wholeNumber(offset) ?? 0) + 1, limit);
    return readUse(file_path ?? absolute_path, { lines });
  },
  // It takes patterns, so only its result says which files were read.
  read_many_files: ({ include, paths }) =>
    plainUse("read", "Read", [paths, include].flat().map(textOr).filter(Boolean).join(", ")),
  replace: (input) => editUse(input.file_path, [[input.old_string, input.new_string]]),
  write_file: (input) => writeUse(input.file_path, input.content),
  run_shell_command: ({ command, description, dir_path, directory, is_background }) =>
    shellUse(command, { description, folder: dir_path ?? directory, isInBackground: is_background === true }),
  grep_search: grep,
  search_file_content: grep,
  list_directory: (input) => plainUse("search", "List", input.dir_path ?? input.path),
  web_fetch: (input) => plainUse("web", "Fetch", input.url ?? input.prompt),
  google_web_search: (input) => plainUse("web", "Web search", input.query),
  invoke_agent: agent,
  delegate_to_agent: agent,
  codebase_investigator: agent,
  write_todos: (input) => planUse(input.todos, "description"),
};
