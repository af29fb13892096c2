import { type SectionRule, tagged } from "../sections.ts";

export const genericSections: SectionRule[] = [
  // The Agent Skills standard suggests this form, and Gemini CLI has it too.
  { kind: "skills", in: ["instructions"], name: "Skill list", entry: /<skill>/, ...tagged("available_skills") },
  { kind: "injected", in: ["injected", "prompt"], name: "Environment", ...tagged("environment_details") },
];
