import type { Profile } from "../profile.ts";
import { codexLauncher } from "./launch.ts";
import { codexLog } from "./log.ts";
import { codexMarks } from "./marks.ts";
import { codexSections } from "./sections.ts";

const SESSION = { name: "session-id" };

export const codex: Profile = {
  name: "Codex",
  launcher: codexLauncher,
  marks: codexMarks,
  sessionHeaders: [{ name: "thread-id", parents: [SESSION] }, SESSION],
  injectedTags: ["environment_context", "user_instructions", "turn_aborted", "user_action", "skill"],
  injectedOpenings: [
    /^# AGENTS\.md instructions/,
    /^<(subagent_notification|user_shell_command|permissions instructions)[\s>]/,
  ],
  cutMarks: [/^Warning: truncated output \(/m, /…\d+ (tokens|chars) truncated…/],
  log: codexLog,
  sections: codexSections,
  mcpTool: /^mcp__([^.]+?)(?:__)?\../,
};
