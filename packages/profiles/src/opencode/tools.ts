import { editUse, linesFrom, plainUse, planUse, readUse, replacementsIn, writeUse } from "../tools/builders.ts";
import { shellUse } from "../tools/shell.ts";
import type { Tools } from "../tools/use.ts";

export const opencodeTools: Tools = {
  read: (input) => readUse(input.filePath, { lines: linesFrom(input.offset, input.limit) }),
  edit: (input) => editUse(input.filePath, [[input.oldString, input.newString]]),
  multiedit: (input) => editUse(input.filePath, replacementsIn(input.edits, "oldString", "newString")),
  write: (input) => writeUse(input.filePath, input.content),
  bash: ({ command, description, workdir }) => shellUse(command, { label: "Bash", description, folder: workdir }),
  glob: (input) => plainUse("search", "Glob", input.pattern, input.path ?? input.dir_path),
  grep: (input) => plainUse("search", "Grep", input.pattern, input.path),
  task: (input) => {
    const use = plainUse("agent", "Agent", input.description ?? input.prompt, input.subagent_type);
    return use && input.task_id ? { ...use, resumes: true } : use;
  },
  todowrite: (input) => planUse(input.todos, "content"),
  webfetch: (input) => plainUse("web", "Fetch", input.url),
  websearch: (input) => plainUse("web", "Web search", input.query),
};
