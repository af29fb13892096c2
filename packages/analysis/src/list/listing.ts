import { allPages, Conversation, type Page, type PageQuery, pageOf, UserError } from "@context-lab/core";
import { z } from "zod";
import type { Inspector, YieldToEventLoop } from "../conversation/inspector.ts";
import { familyTotals, Totals } from "../totals.ts";
import { filterFamilies, type ListChoice, sortFamilies, sortsByTotals } from "./choose.ts";
import { type Family, familyOf, membersOf, topFamilies } from "./families.ts";

type Sources = Pick<Inspector, "store" | "decode" | "prices">;

export const ListedConversation = Conversation.extend({
  /** With `top`: what it used, with all that is below it. Null where its requests cannot be read. */
  totals: Totals.nullable().optional(),
  /** With `top`: the ids of the sub-agents and side jobs below it, to any depth. */
  children: z.array(z.string()).optional(),
}).meta({ id: "ListedConversation" });
export type ListedConversation = z.infer<typeof ListedConversation>;

/** Null for the failures that concern one conversation alone: it is damaged, or was deleted meanwhile. */
export function unlessUnreadable<T>(reading: Promise<T>): Promise<T | null> {
  return reading.catch((error: unknown) => {
    if (error instanceof UserError && (error.code === "not-found" || error.code === "store-damaged")) return null;
    throw error;
  });
}

/** One conversation that cannot be read must not take the list with it, so a failed batch is halved until that one is alone. */
async function totalsOfEach(
  sources: Sources,
  families: readonly Family[],
  yieldToEventLoop: YieldToEventLoop,
): Promise<(Totals | null)[]> {
  if (families.length === 0) return [];
  const ids = families.map((family) => membersOf(family).map(({ id }) => id));
  const totals = await unlessUnreadable(familyTotals(sources, ids, yieldToEventLoop));
  if (totals || families.length === 1) return totals ?? [null];
  const half = Math.ceil(families.length / 2);
  return [
    ...(await totalsOfEach(sources, families.slice(0, half), yieldToEventLoop)),
    ...(await totalsOfEach(sources, families.slice(half), yieldToEventLoop)),
  ];
}

/** The totals of each conversation with all that is below it. Null for one that is gone, or cannot be read. */
export async function totalsOfConversations(
  sources: Sources,
  ids: readonly string[],
  yieldToEventLoop: YieldToEventLoop,
): Promise<(Totals | null)[]> {
  const wanted = new Set(ids);
  const all = await allPages((after) => sources.store.listConversations({ after }));
  const families = withChildren(topFamilies(all), ({ id }) => wanted.has(id));
  const totals = await totalsOfEach(sources, families, yieldToEventLoop);
  const byId = new Map(families.map(({ conversation }, at) => [conversation.id, totals[at]]));
  return ids.map((id) => byId.get(id) ?? null);
}

/** A family for each wanted conversation, whether it is at the top or below. */
function withChildren(tops: readonly Family[], isWanted: (conversation: Conversation) => boolean): Family[] {
  return tops.flatMap((top) =>
    membersOf(top)
      .filter(isWanted)
      .map((member) => familyOf(member, top.below)),
  );
}

/**
 * The conversations that a choice lets through. With `top`, only the top-level ones, each with its totals, and by default the
 * last active first. Without it they stay oldest first, unless they are sorted.
 */
export async function listChosen(
  sources: Sources,
  { top, limit, after, ...choice }: ListChoice & PageQuery & { top: boolean },
  yieldToEventLoop: YieldToEventLoop,
): Promise<Page<ListedConversation>> {
  const all = await allPages((from) => sources.store.listConversations({ after: from }));
  const places = new Map(all.map((conversation, at) => [conversation, at]));
  const placeOf = ({ conversation }: Family): number => places.get(conversation) ?? 0;
  const tops = topFamilies(all);
  const chosen = filterFamilies(top ? tops : withChildren(tops, () => true), choice);
  const oldestFirst = chosen.sort((a, b) => placeOf(a) - placeOf(b));

  const totals = new Map<Family, Totals | null>();
  const addTotals = async (families: readonly Family[]): Promise<void> => {
    const lacking = families.filter((family) => !totals.has(family));
    const read = await totalsOfEach(sources, lacking, yieldToEventLoop);
    for (const [at, family] of lacking.entries()) totals.set(family, read[at] ?? null);
  };
  if (sortsByTotals(choice.sort)) await addTotals(chosen);
  const isSorted = top || choice.sort !== undefined || choice.order !== undefined;
  const ordered = isSorted ? sortFamilies(oldestFirst.toReversed(), choice, (each) => totals.get(each)) : oldestFirst;
  const { items, next } = pageOf(ordered, { limit, after });
  if (!top) return { items: items.map(({ conversation }) => conversation), next };
  await addTotals(items);
  return {
    items: items.map((family) => ({
      ...family.conversation,
      activeAt: family.activeAt,
      totals: totals.get(family) ?? null,
      children: family.below.map(({ id }) => id),
    })),
    next,
  };
}
