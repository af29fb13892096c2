import { textOr } from "@context-lab/formats";
import {
  editUse,
  linesFrom,
  plainUse,
  planUse,
  readUse,
  replacementsIn,
  taskStatus,
  writeUse,
} from "../tools/builders.ts";
import { shellUse } from "../tools/shell.ts";
import type { PlanChange, ToolReader, Tools } from "../tools/use.ts";

const LINES_BY_DEFAULT = 2000;

const agent: ToolReader = (input) => {
  const use = plainUse("agent", "Agent", input.description ?? input.prompt, input.subagent_type);
  return use && input.resume ? { ...use, resumes: true } : use;
};

export const claudeCodeTools: Tools = {
  Read: ({ file_path, offset, limit, pages }) =>
    readUse(file_path, {
      lines: linesFrom(offset, limit),
      portion: textOr(pages) && `pages ${textOr(pages)}`,
      mostLines: limit === undefined ? LINES_BY_DEFAULT : undefined,
    }),
  Edit: (input) => editUse(input.file_path, [[input.old_string, input.new_string]]),
  MultiEdit: (input) => editUse(input.file_path, replacementsIn(input.edits, "old_string", "new_string")),
  NotebookEdit: (input) => editUse(input.notebook_path, [["", input.new_source]]),
  Write: (input) => writeUse(input.file_path, input.content),
  Bash: ({ command, description, run_in_background }) =>
    shellUse(command, { label: "Bash", description, keepsFolder: true, isInBackground: run_in_background === true }),
  Grep: (input) => plainUse("search", "Grep", input.pattern, input.path ?? input.glob),
  Glob: (input) => plainUse("search", "Glob", input.pattern, input.path),
  LS: (input) => plainUse("search", "List", input.path),
  Agent: agent,
  Task: agent,
  WebFetch: (input) => plainUse("web", "Fetch", input.url),
  WebSearch: (input) => plainUse("web", "Web search", input.query),
  Skill: (input) => plainUse("other", "Skill", input.skill ?? input.command, input.args),
  TodoWrite: (input) => planUse(input.todos, "content"),
  TaskCreate: ({ subject }) => ({
    ...plainUse("plan", "Plan", subject, "added"),
    plan: { kind: "add", text: textOr(subject) },
  }),
  TaskUpdate({ taskId, subject, status }) {
    const id = typeof taskId === "number" ? String(taskId) : textOr(taskId);
    const plan: PlanChange = { kind: "update", id };
    if (typeof subject === "string") plan.text = subject;
    if (typeof status === "string") plan.status = status === "deleted" ? status : taskStatus(status);
    return { ...plainUse("plan", "Plan", subject ?? `Task ${id}`, textOr(status).replace("_", " ")), plan };
  },
};
