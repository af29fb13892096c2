import type { Profile } from "../profile.ts";
import { opencodeLauncher } from "./launch.ts";
import { opencodeLog } from "./log.ts";
import { opencodeMarks } from "./marks.ts";
import { opencodeSections } from "./sections.ts";

const parents = [{ name: "x-parent-session-id" }];

export const opencode: Profile = {
  name: "opencode",
  launcher: opencodeLauncher,
  marks: opencodeMarks,
  sessionHeaders: [
    { name: "x-session-id", parents },
    { name: "x-session-affinity", parents },
    { name: "x-opencode-session" },
  ],
  cutMarks: [
    /^\.\.\.(output|\d+ (lines|bytes)) truncated\.\.\.$/m,
    /^\((Output capped at \d|Results are truncated: )/m,
    /^\[Old tool result content cleared\]$/,
  ],
  log: opencodeLog,
  sections: opencodeSections,
};
