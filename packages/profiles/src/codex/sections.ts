import { type SectionRule, tagged } from "../sections.ts";

/** Its developer messages stand among the instructions at first, and later on among the messages. */
const OWN_TEXT = ["instructions", "injected"] as const;

export const codexSections: SectionRule[] = [
  // It joins the files from the home folder down to this folder into one text, and does not say where each begins.
  {
    kind: "rules",
    in: ["injected"],
    opening: /# AGENTS\.md instructions(?: for (?<folder>[^\n]+))?\s+<INSTRUCTIONS>/,
    closing: /<\/INSTRUCTIONS>(?=\s*(?:<|$))/,
    name: "AGENTS.md",
  },
  { kind: "rules", in: ["injected"], name: "AGENTS.md", ...tagged("user_instructions") },
  { kind: "skills", in: OWN_TEXT, name: "Skill list", entry: /^- [\w:.-]+:/m, ...tagged("skills_instructions") },
  { kind: "skills", in: ["injected"], name: "Skill", opening: /<skill>\s*<name>(?<name>[^<\n]+)<\/name>/ },
  { kind: "instructions", in: OWN_TEXT, name: "Permissions", ...tagged("permissions instructions") },
  { kind: "instructions", in: OWN_TEXT, name: "Role among agents", ...tagged("multi_agent_role") },
  { kind: "instructions", in: OWN_TEXT, name: "Use of sub-agents", ...tagged("multi_agent_mode") },
  {
    kind: "tools",
    in: OWN_TEXT,
    name: "List of deferred tools",
    opening: /^<tools>\n(?=Deferred tool namespaces:)/m,
    closing: /<\/tools>/,
  },
  { kind: "injected", in: ["injected"], name: "Environment", ...tagged("environment_context") },
  { kind: "injected", in: ["injected"], name: "Notice of a sub-agent", ...tagged("subagent_notification") },
  { kind: "injected", in: ["injected"], name: "Notice of a stopped turn", ...tagged("turn_aborted") },
  { kind: "injected", in: ["injected"], name: "Shell command", ...tagged("user_shell_command") },
];
