import type { Conversation } from "@context-lab/core";
import { z } from "zod";
import { windowHolding } from "./cache/cost.ts";
import type { PriceList } from "./cache/prices.ts";
import type { Diagnoser } from "./conversation/diagnoses.ts";
import type { Inspector, YieldToEventLoop } from "./conversation/inspector.ts";
import { billedCalls } from "./cost/billed-calls.ts";
import { Spending, spendingOf } from "./cost/spending.ts";
import { type CallTally, tallyOf, tallyUsage, type UsageTally } from "./derived/tally.ts";

/** What a conversation used, with its side calls and all that hangs below it. Replays, and the calls that a fork copied, are left out. */
export const Totals = Spending.pick({
  input: true,
  output: true,
  cacheRead: true,
  cost: true,
  unpriced: true,
  unbilled: true,
}).extend({
  /** The rounds. The tokens and the cost include side calls too. */
  requests: z.int(),
  /** The conversation's own largest request, and the window of its model. A window that this request passed is unknown. */
  peak: z.number().nullable(),
  window: z.number().nullable(),
});
export type Totals = z.infer<typeof Totals>;

const ChildSpending = Spending.extend({
  conversation: z.string(),
  title: z.string(),
  kind: z.enum(["sub-agent", "side-job"]),
  /** The calls do not prove that it belongs to this conversation. */
  guessed: z.boolean(),
});

export const SplitTotals = Totals.extend({
  ...Spending.pick({ paidFor: true, unsplitWrites: true }).shape,
  /** The peak is our estimate, since its request has no usage. */
  isPeakEstimate: z.boolean(),
  /** These three add up to the totals. `sideCalls` includes side jobs, and `subAgents` the side calls of sub-agents. */
  own: Spending,
  subAgents: Spending.extend({ conversations: z.int() }),
  sideCalls: Spending,
  /** These two are no part of the totals. A person asked for the replays, and a fork's original paid for the copied calls. */
  replays: Spending,
  copied: Spending,
  /** All that hangs below it, each after its parent and with only its own calls. */
  children: z.array(ChildSpending),
}).meta({ id: "Totals" });
export type SplitTotals = z.infer<typeof SplitTotals>;

function spentIn(tally: UsageTally | undefined): (CallTally | undefined)[] {
  return [tally?.rounds, tally?.sideCalls];
}

function totalsOf(prices: PriceList, family: readonly UsageTally[], spending: Spending): Totals {
  const { input, output, cacheRead, cost, unpriced, unbilled } = spending;
  const peak = family[0]?.peak;
  return {
    requests: family.reduce((sum, { rounds }) => sum + (rounds?.calls ?? 0), 0),
    ...{ input, output, cacheRead, cost, unpriced, unbilled },
    peak: peak?.tokens ?? null,
    window: peak ? windowHolding(prices(peak.model), peak.tokens) : null,
  };
}

/** The totals of each family, at today's prices. A family is a conversation's id, and then the ids of all that hang below it. */
export async function familyTotals(
  sources: Pick<Inspector, "store" | "decode" | "prices">,
  families: readonly (readonly string[])[],
  yieldToEventLoop: YieldToEventLoop,
): Promise<Totals[]> {
  const ids = [...new Set(families.flat())];
  const tallies = (await sources.store.derived?.tallies<UsageTally>(ids)) ?? new Map<string, UsageTally>();
  for (const id of ids) if (!tallies.has(id)) tallies.set(id, await tallyUsage(sources, id, yieldToEventLoop));
  const prices = await sources.prices();
  return families.map((family) => {
    const members = family.flatMap((id) => tallies.get(id) ?? []);
    return totalsOf(prices, members, spendingOf(prices, members.flatMap(spentIn)));
  });
}

/** The store has no tally of a conversation that keeps changing, so its calls are kept in memory, and only the new ones are read. */
async function talliesOf(diagnoser: Diagnoser, id: string, family: readonly Conversation[]): Promise<UsageTally[]> {
  const stored = await diagnoser.store.derived?.tallies<UsageTally>(family.map((member) => member.id));
  const diagnosis = diagnoser.diagnoses.memo(id);
  const tallies: UsageTally[] = [];
  for (const member of family) {
    const own = member.id === id ? diagnosis : diagnosis.child(member.id);
    tallies.push(stored?.get(member.id) ?? tallyOf(member, await billedCalls(diagnoser, own)));
  }
  return tallies;
}

/** One conversation's totals, and who spent them. */
export async function conversationTotals(diagnoser: Diagnoser, id: string): Promise<SplitTotals> {
  const { store } = diagnoser;
  const conversation = await store.getConversation(id);
  const below = await store.subAgentsOf(id);
  const family = await talliesOf(diagnoser, id, [conversation, ...below]);
  const [own, ...others] = family;
  const prices = await diagnoser.prices();
  const ofKind = (kind: string): UsageTally[] => others.filter((_, at) => below[at]?.parent?.kind === kind);
  const subAgents = ofKind("sub-agent");
  const all = spendingOf(prices, family.flatMap(spentIn));
  const replays = family.map((tally) => tally.replays);
  return {
    ...totalsOf(prices, family, all),
    paidFor: all.paidFor,
    unsplitWrites: all.unsplitWrites,
    isPeakEstimate: own?.peak?.isEstimate ?? false,
    own: spendingOf(prices, [own?.rounds]),
    subAgents: { ...spendingOf(prices, subAgents.flatMap(spentIn)), conversations: subAgents.length },
    sideCalls: spendingOf(prices, [own?.sideCalls, ...ofKind("side-job").flatMap(spentIn)]),
    replays: spendingOf(prices, replays),
    copied: spendingOf(prices, [own?.copied]),
    children: below.map((child, at) => ({
      conversation: child.id,
      title: child.title,
      kind: child.parent?.kind === "side-job" ? "side-job" : "sub-agent",
      guessed: child.parent?.guessed ?? false,
      ...spendingOf(prices, spentIn(others[at])),
    })),
  };
}
