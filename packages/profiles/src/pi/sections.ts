import type { SectionRule } from "../sections.ts";

const SKILLS_HEADING = "The following skills provide specialized instructions for specific tasks";
/** A heading inside a rule file looks the same, so only the names of the files that pi loads count. */
const PATH = String.raw`(?:[/\\]|[A-Za-z]:[/\\])(?:[^\n]*[/\\])?(?:AGENTS|CLAUDE)\.(?:md|MD)`;

export const piSections: SectionRule[] = [
  {
    kind: "instructions",
    in: ["instructions"],
    name: "Heading of the rules",
    opening: /^# Project Context\n\nProject-specific instructions and guidelines:\n/m,
    closing: new RegExp(String.raw`(?=^${SKILLS_HEADING}|^Current date: [^\n]*\nCurrent working directory: )`, "m"),
    inner: [
      {
        kind: "rules",
        in: [],
        opening: new RegExp(`^## (?<name>${PATH})$`, "m"),
        closing: new RegExp(`(?=^## ${PATH}$)`, "m"),
      },
    ],
  },
  {
    kind: "skills",
    in: ["instructions"],
    name: "Skill list",
    opening: new RegExp(`^${SKILLS_HEADING}`, "m"),
    closing: /<\/available_skills>/,
    entry: /<skill>/,
  },
  // It writes out the skill that a prompt calls for, in front of the rest of that prompt.
  {
    kind: "skills",
    in: ["prompt"],
    name: "Skill",
    opening: /<skill name="(?<name>[^"\n]+)" location="[^"\n]+">\nReferences are relative to /,
    closing: /\n<\/skill>/,
  },
];
