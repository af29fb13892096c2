import type { SectionRule } from "../sections.ts";

const PATH = String.raw`(?:[/~\\]|[A-Za-z]:\\)[^\n]*?`;
/** The words in brackets say whose file it is. */
const FILE_HEADING = String.raw`Contents of (?<name>${PATH})(?: \((?:project|user's|organization)[^\n]*\))?:\n`;
const ANY_FILE_HEADING = FILE_HEADING.replace("?<name>", "?:");
const CONTEXT_KEYS = "currentDate|userEmail|gitStatus|important-instruction-reminders";
const AFTER_CONTEXT = `^# (?:${CONTEXT_KEYS})$|^ +IMPORTANT: this context may or may not`;
const REMINDER_END = /<\/system-reminder>(?=\s*(?:<system-reminder>|$)|\n\n)/;

const RULE_FILE: SectionRule = {
  kind: "rules",
  in: [],
  opening: new RegExp(`^${FILE_HEADING}`, "m"),
  closing: new RegExp(`(?=^${ANY_FILE_HEADING}|${AFTER_CONTEXT})`, "m"),
};

const GIT_STATUS: SectionRule = {
  kind: "injected",
  in: [],
  name: "Git status",
  opening: /^# gitStatus$/m,
  closing: new RegExp(`(?=${AFTER_CONTEXT}|^# claudeMd$)`, "m"),
};

const SKILLS_HEADING = "The following skills are available for use with the Skill tool:";

/** Its lists stand in a reminder each, or one after another in a system message, with a blank line between them. */
const LISTS: SectionRule[] = (
  [
    {
      kind: "skills",
      name: "Skill list",
      opening: new RegExp(String.raw`^${SKILLS_HEADING}\n+`, "m"),
      // A description may have blank lines, so the list goes on for as long as another entry follows before a heading.
      closing: /\n\n(?!(?:(?!# |The following |Available agent|<)[^\n]*\n){0,40}- [\w:.-]+: )/,
      entry: /^- [\w:.-]+(?::|$)/m,
    },
    {
      kind: "tools",
      name: "List of deferred tools",
      opening: /^The following deferred tools are now available via ToolSearch[^\n]*\n/m,
      closing: /\n\n/,
      entry: /^\S/m,
    },
    {
      kind: "tools",
      name: "List of sub-agents",
      opening: /^(?:Available agent types for the Agent tool|New agent types are now available[^\n]*):\n/m,
      closing: /\n\n/,
      entry: /^- [\w:.-]+:/m,
    },
    {
      kind: "tools",
      name: "Instructions of MCP servers",
      opening: /^# MCP Server Instructions\n\n(?=The following MCP servers)/m,
      closing: new RegExp(
        `(?=^(?:${SKILLS_HEADING}|The following deferred tools|# Environment$|Today's date|gitStatus: ))`,
        "m",
      ),
    },
  ] as const
).map((rule) => ({ ...rule, in: ["injected"], followsAnyText: true }));

function reminder(start: string, rest: Partial<SectionRule>): SectionRule {
  const opening = new RegExp(String.raw`^<system-reminder>\s*(?=${start})`, "m");
  return { kind: "injected", in: ["injected"], opening, closing: REMINDER_END, ...rest };
}

function injected(name: string, opening: RegExp, closing?: RegExp): SectionRule {
  return { kind: "injected", in: ["injected"], name, opening, closing };
}

export const claudeCodeSections: SectionRule[] = [
  reminder("Codebase and user instructions are shown below", { name: "Heading of the rules", inner: [RULE_FILE] }),
  reminder("As you answer the user's questions", { name: "Heading of the context", inner: [RULE_FILE, GIT_STATUS] }),
  reminder(ANY_FILE_HEADING, { inner: [RULE_FILE] }),
  reminder(`${SKILLS_HEADING}|The following deferred tools|Available agent types|# MCP Server Instr`, { inner: LISTS }),
  reminder("The following skills were invoked", { kind: "skills", name: "Skills used before the summary" }),
  reminder(String.raw`\[SYSTEM NOTIFICATION|<task-notification>`, { name: "Notice of a background task" }),
  reminder("Attribution for git commits", { name: "Attribution for commits" }),
  reminder("", { followsAnyText: true }),
  // A read's lines are numbered, so a line that starts with the tag is not the file's. Other tools give no such proof.
  reminder(ANY_FILE_HEADING, { in: ["result"], inner: [RULE_FILE], tools: ["Read"] }),
  reminder("", { in: ["result"], tools: ["Read"] }),
  ...LISTS,
  { ...injected("Environment", /^# Environment\n(?=You have been invoked)/m, /\n\n/), followsAnyText: true },
  injected("Notice of a background task", /<task-notification>/, /<\/task-notification>/),
  injected("Command", /<command-name>(?<name>[^<\n]{1,80})<\/command-name>/),
  injected(
    "Command",
    /<command-message>[^<]*<\/command-message>\s*<command-name>(?<name>[^<\n]{1,80})<\/command-name>/,
  ),
  injected("Output of a command", /<(?:local-command|bash)-std(?:out|err)>/),
  injected("Note on commands", /<local-command-caveat>/, /<\/local-command-caveat>/),
  { ...injected("From the editor", /<ide_\w+>/, /<\/ide_\w+>/), in: ["injected", "prompt"] },
  {
    kind: "skills",
    in: ["injected"],
    name: "Skill",
    opening: /Base directory for this skill: (?:[^\n]*[\\/])?(?<name>[^\n\\/]+)[\\/]?\n/,
  },
  // Older logs have only the texts of an attachment, which `log-attachments.ts` puts a line each.
  {
    kind: "rules",
    in: ["injected"],
    opening:
      /\[attachment\] nested_memory\n(?<name>[^\n]+)\n(?:\k<name>\n)?(?:(?:Project|User|Local|Managed|AutoMem)\n)?/,
  },
  {
    kind: "skills",
    in: ["injected"],
    name: "Skill list",
    opening: /\[attachment\] skill_listing\n/,
    entry: /^- [\w:.-]+(?::|$)/m,
  },
  { kind: "tools", in: ["injected"], name: "List of deferred tools", opening: /\[attachment\] deferred_tools_delta\n/ },
  injected("Attachment", /\[attachment\] (?<name>\w+)/),
];
