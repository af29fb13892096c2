import { type SectionRule, tagged } from "../sections.ts";

const HEADING = String.raw`^Instructions from: (?:[/~\\]|[A-Za-z]:\\|https?://)`;

/** Nothing marks the end of a file, so it runs to whatever opencode may put next. */
const RULE_FILE: SectionRule = {
  kind: "rules",
  in: ["instructions"],
  opening: new RegExp(`(?=${HEADING})Instructions from: (?<name>[^\\n]+)\\n`, "m"),
  closing: new RegExp(
    `(?=${HEADING}|^<mcp_instructions>$|^Skills provide specialized instructions and workflows)`,
    "m",
  ),
};

export const opencodeSections: SectionRule[] = [
  RULE_FILE,
  {
    kind: "skills",
    in: ["instructions"],
    name: "Skill list",
    opening: /^Skills provide specialized instructions and workflows[^\n]*\n[^\n]*\n<available_skills>/m,
    closing: /<\/available_skills>/,
    entry: /<skill>/,
  },
  { kind: "tools", in: ["instructions"], name: "Instructions of MCP servers", ...tagged("mcp_instructions") },
  // A read's lines are numbered, so a line that starts with the tag is not the file's.
  {
    kind: "injected",
    in: ["result"],
    opening: /(?<=^<\/content>\n\n)<system-reminder>\n(?=Instructions from: )/m,
    closing: /<\/system-reminder>\s*$/,
    inner: [RULE_FILE],
    tools: ["read"],
  },
  {
    kind: "skills",
    in: ["result"],
    name: "Skill",
    opening: /^<skill_content name="(?<name>[^"\n]+)">/,
    tools: ["skill"],
  },
];
