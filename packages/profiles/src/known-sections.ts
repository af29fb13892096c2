import { PROFILES } from "./profiles.ts";
import { findSections, type Section, type SectionRule, type TextPlace } from "./sections.ts";

// A transcript does not say which agent wrote it, so every source is read with the rules of every profile.
const RULES = PROFILES.flatMap(({ sections = [] }) => sections);

function rulesIn(place: TextPlace["in"]): SectionRule[] {
  return RULES.filter((rule) => rule.in.includes(place));
}

const BY_PLACE = {
  instructions: rulesIn("instructions"),
  injected: rulesIn("injected"),
  prompt: rulesIn("prompt"),
  result: rulesIn("result"),
};

/** What known agents have marked in a text: rule files, lists of skills and the like. They need not cover the text. */
export function sectionsIn(text: string, place: TextPlace): Section[] {
  const rules = BY_PLACE[place.in].filter(({ tools }) => place.in !== "result" || tools?.includes(place.call.name));
  return rules.length > 0 ? findSections(text, rules, place) : [];
}

/** The MCP server that a tool comes from, where its name says so. */
export function mcpServerOf(tool: string): string | undefined {
  return PROFILES.map(({ mcpTool }) => mcpTool?.exec(tool)?.[1]).find(Boolean);
}
