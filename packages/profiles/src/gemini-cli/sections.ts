import { type SectionRule, tagged } from "../sections.ts";

const RULE_FILE: SectionRule = {
  kind: "rules",
  in: [],
  opening: /^--- Context from: (?<name>[^\n]+) ---$/m,
  closing: /^--- End of Context from: [^\n]+ ---$/m,
};

const LOADED: SectionRule = {
  kind: "injected",
  in: ["instructions", "injected"],
  name: "Heading of the rules",
  opening: /^<loaded_context>\n(?:<\w+_context>\n)?/m,
  closing: /(?:^<\/\w+_context>\n)?^<\/loaded_context>/m,
  inner: [RULE_FILE],
};

/** The tools after which it loads the rule files of the folders that they touched. */
const DISCOVERING = ["read_file", "read_many_files", "list_directory", "write_file", "replace"];

/** A read is not numbered, so a file could end with the same marks. The call must also name the folder of each rule file. */
function isDiscovered(call: { arguments: string }, text: string): boolean {
  const folders = [...text.matchAll(/^--- Context from: [^\n]*?([^\n\\/]+)[\\/][^\n\\/]+ ---$/gm)];
  return folders.length > 0 && folders.every(([, folder = ""]) => call.arguments.includes(folder));
}

export const geminiCliSections: SectionRule[] = [
  {
    kind: "injected",
    in: ["injected"],
    name: "Environment",
    opening: /<session_context>/,
    closing: /<\/session_context>\s*$/,
    inner: [LOADED],
  },
  { ...LOADED, in: ["injected"] },
  { ...LOADED, kind: "instructions", in: ["instructions"] },
  {
    kind: "injected",
    in: ["result"],
    name: "Heading of the rules",
    opening: /^--- Newly Discovered Project Context ---$/m,
    closing: /^--- End Project Context ---$/m,
    inner: [RULE_FILE],
    tools: DISCOVERING,
    isAddedTo: (call, { text, endsResult }) => endsResult && isDiscovered(call, text),
  },
  {
    kind: "skills",
    in: ["result"],
    name: "Skill",
    opening: /^<activated_skill name="(?<name>[^"\n]+)">/,
    tools: ["activate_skill"],
  },
  {
    kind: "tools",
    in: ["instructions"],
    name: "List of sub-agents",
    entry: /<subagent>/,
    ...tagged("available_subagents"),
  },
  { kind: "injected", in: ["injected", "prompt"], name: "Output of a hook", ...tagged("hook_context") },
];
