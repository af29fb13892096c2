import { z } from "zod";
import { windowHolding } from "./cache/cost.ts";
import type { PriceList } from "./cache/prices.ts";
import type { Diagnoser } from "./conversation/diagnoses.ts";
import type { Inspector, YieldToEventLoop } from "./conversation/inspector.ts";
import { BilledCalls } from "./cost/billed-calls.ts";
import { Spending, spendingOf } from "./cost/spending.ts";
import { type ReadCalls, Tallies, talliesAround } from "./cost/tallies.ts";
import type { CallTally, UsageTally } from "./derived/tally.ts";

/** What a conversation used, with its side calls and all that hangs below it. Replays, and calls that are copies of others, are left out. */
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
  /** The conversation's own largest request, and its window: the agent's, or else its model's. A window that this request passed is unknown. */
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
  /** Whether any call says what it read from the cache. If none does, `cacheRead` is unknown. */
  reportsCache: z.boolean(),
  /** These three add up to the totals. `sideCalls` includes side jobs, and `subAgents` the side calls of sub-agents. */
  own: Spending,
  subAgents: Spending.extend({ conversations: z.int() }),
  sideCalls: Spending,
  /** These two are no part of the totals. A person asked for the replays, and another conversation paid for the copied calls. */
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
    window: peak ? windowHolding(prices(peak.model), peak.tokens, peak.window) : null,
  };
}

/** The totals of each family, at today's prices. A family is a conversation's id, and then the ids of all that hang below it. */
export async function familyTotals(
  sources: Pick<Inspector, "store" | "decode" | "prices">,
  families: readonly (readonly string[])[],
  yieldToEventLoop: YieldToEventLoop,
): Promise<Totals[]> {
  const readCalls: ReadCalls = async (id) => {
    await yieldToEventLoop();
    return new BilledCalls(sources, id, yieldToEventLoop).read();
  };
  const tallies = await Tallies.open(sources.store, readCalls, [...new Set(families.flat())]);
  const prices = await sources.prices();
  const totals: Totals[] = [];
  for (const family of families) {
    const members = await tallies.ofEach(family);
    totals.push(totalsOf(prices, members, spendingOf(prices, members.flatMap(spentIn))));
  }
  return totals;
}

/** One conversation's totals, and who spent them. */
export async function conversationTotals(diagnoser: Diagnoser, id: string): Promise<SplitTotals> {
  const { store } = diagnoser;
  const below = await store.subAgentsOf(id);
  const ids = [id, ...below.map((child) => child.id)];
  const family = await (await talliesAround(diagnoser, id, ids)).ofEach(ids);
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
    reportsCache: family.flatMap(spentIn).some((tally) => tally?.reportsCache),
    own: spendingOf(prices, [own?.rounds]),
    subAgents: { ...spendingOf(prices, subAgents.flatMap(spentIn)), conversations: subAgents.length },
    sideCalls: spendingOf(prices, [own?.sideCalls, ...ofKind("side-job").flatMap(spentIn)]),
    replays: spendingOf(prices, replays),
    copied: spendingOf(
      prices,
      family.map((tally) => tally.copied),
    ),
    children: below.map((child, at) => ({
      conversation: child.id,
      title: child.title,
      kind: child.parent?.kind === "side-job" ? "side-job" : "sub-agent",
      guessed: child.parent?.guessed ?? false,
      ...spendingOf(prices, spentIn(others[at])),
    })),
  };
}
