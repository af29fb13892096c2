import { z } from "zod";
import type { Totals } from "../totals.ts";
import { type Family, instantOf } from "./families.ts";

export const SORT_KEYS = [
  "active",
  "created",
  "title",
  "agent",
  "project",
  "turns",
  "requests",
  "peak",
  "cost",
] as const;
export const SortKey = z.enum(SORT_KEYS);
export type SortKey = z.infer<typeof SortKey>;
export const SortOrder = z.enum(["asc", "desc"]);
export type SortOrder = z.infer<typeof SortOrder>;

export const ListChoice = z.object({
  agent: z.string().optional().describe("The agent's name, in any case and with any punctuation: claude-code"),
  project: z.string().optional().describe("The project's folder, or its last parts: shop"),
  since: z
    .union([z.iso.date(), z.iso.datetime({ offset: true })], "must be a date or a time, such as 2026-03-01T09:00:00Z")
    .optional()
    .describe("Only those that were active at this time or later. A date begins in UTC"),
  sort: SortKey.optional(),
  order: SortOrder.optional().describe("The default is asc for words, and desc for times and figures"),
});
export type ListChoice = z.infer<typeof ListChoice>;

function plainName(agent: string): string {
  return agent.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
}

function plainPath(folder: string): string {
  return folder.replaceAll("\\", "/").replace(/(?<=.)\/$/, "");
}

/** The last part of a project's folder. */
export function projectName(project: string): string {
  return project.split(/[/\\]/).findLast(Boolean) ?? project;
}

function isProject(project: string, wanted: string): boolean {
  return plainPath(project) === plainPath(wanted) || plainPath(project).endsWith(`/${plainPath(wanted)}`);
}

export function filterFamilies(families: readonly Family[], { agent, project, since }: ListChoice): Family[] {
  return families.filter(
    (family) =>
      (!agent || plainName(family.conversation.agent ?? "") === plainName(agent)) &&
      (!project || isProject(family.conversation.project ?? "", project)) &&
      (!since || instantOf(family) >= Date.parse(since)),
  );
}

type SortValue = string | number | null | undefined;

const SORT_VALUES: Record<SortKey, (family: Family, totals: Totals | null | undefined) => SortValue> = {
  active: instantOf,
  created: ({ conversation }) => instantOf({ activeAt: conversation.createdAt }),
  title: ({ conversation }) => conversation.title,
  agent: ({ conversation }) => conversation.agent,
  project: ({ conversation: { project } }) => project && projectName(project),
  turns: ({ conversation }) => conversation.turns,
  requests: (_, totals) => totals?.requests,
  peak: (_, totals) => totals?.peak,
  cost: (_, totals) => totals?.cost,
};

export function sortsByTotals(sort: SortKey | undefined): boolean {
  return sort === "requests" || sort === "peak" || sort === "cost";
}

export function usualOrder(sort: SortKey): SortOrder {
  return sort === "title" || sort === "agent" || sort === "project" ? "asc" : "desc";
}

/** What is unknown comes last in either order. Equal values go by their last activity, and then keep their order. */
export function sortFamilies(
  families: readonly Family[],
  { sort = "active", order = usualOrder(sort) }: ListChoice,
  totalsOf: (family: Family) => Totals | null | undefined = () => undefined,
): Family[] {
  const words = usualOrder(sort) === "asc" ? new Intl.Collator("en", { numeric: true }) : null;
  const compare = (a: SortValue, b: SortValue): number => {
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    const rising = words ? words.compare(String(a), String(b)) : Number(a) - Number(b);
    return order === "asc" ? rising : -rising;
  };
  return families
    .map((family) => ({ family, value: SORT_VALUES[sort](family, totalsOf(family)) ?? null, at: instantOf(family) }))
    .sort((a, b) => compare(a.value, b.value) || b.at - a.at)
    .map(({ family }) => family);
}
