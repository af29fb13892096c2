import type { Profile } from "../profile.ts";
import { geminiCliLauncher } from "./launch.ts";
import { geminiLog } from "./log.ts";
import { geminiCliMarks } from "./marks.ts";
import { geminiCliSections } from "./sections.ts";

export const geminiCli: Profile = {
  name: "Gemini CLI",
  launcher: geminiCliLauncher,
  marks: geminiCliMarks,
  injectedTags: ["session_context", "loaded_context", "hook_context"],
  injectedOpenings: [
    /^System: Potential loop detected\. Details: /,
    /^\[System: You (previously|successfully) [^\n]*\]$/,
    /^Here is (the user's|a summary of changes in the user's) editor context[^\n]*This is for your information only\./,
    /^Background execution update:\n<background_output>/,
    /^I ran the following shell command:\n```sh\n.*\n```\n\nThis produced the following result:\n```/s,
    /^[^\n]{0,100} You have one final chance to complete the task with a short grace period\. You MUST call/,
  ],
  // Its read tool calls a file truncated even when a range was asked for, so that is no mark.
  cutMarks: [
    /^Output too large\. (Showing first|Full output available)/m,
    /^\.\.\. \[[\d,. ]+ characters omitted\] \.\.\.$/m,
    /^<tool_output_masked>/m,
  ],
  log: geminiLog,
  sections: geminiCliSections,
  mcpTool: /^mcp_([^_]+)_./,
};
