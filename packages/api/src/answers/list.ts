import {
  type Diagnoser,
  foldFindings,
  listChosen,
  listDrops,
  listFindings,
  lossesOf,
  searchEvents,
  totalsOfConversations,
  unlessUnreadable,
  type YieldToEventLoop,
} from "@context-lab/analysis";
import { totalTokens } from "@context-lab/core";
import type { RouteBody, RouteQuery, RouteReply } from "../routes/table.ts";
import type { Concerns } from "../shapes/list.ts";
import { type Outline, type OutlineQuery, unpackOutline } from "../shapes/outline.ts";

const MOST_STEPS = 60;

export type ListRoute = "listConversations" | "search" | "totalsOfEach" | "sizesOfEach" | "concernsOfEach";

type ListAnswers = { [N in ListRoute]: (call: { query: RouteQuery<N>; body: RouteBody<N> }) => Promise<RouteReply<N>> };
type ListReader = Diagnoser & { store: { outline(conversation: string, query: OutlineQuery): Promise<Outline> } };

/** Whether the list is asked for as the store has it, which takes one query. */
export function isPlainList({
  limit: _limit,
  after: _after,
  top,
  ...choice
}: RouteQuery<"listConversations">): boolean {
  return top !== "true" && Object.values(choice).every((value) => value === undefined);
}

async function roundSizes({ store }: ListReader, id: string): Promise<number[]> {
  const { turns } = await store.getConversation(id);
  const sizes = unpackOutline(await store.outline(id, { turns }), id)
    .requests.filter(({ purpose, status }) => purpose === "round" && status !== "failed")
    .map(({ usage, partTokens }) => usage?.input || totalTokens(partTokens));
  const steps = new Array<number>(Math.min(sizes.length, MOST_STEPS)).fill(0);
  for (const [at, size] of sizes.entries()) {
    const step = Math.floor((at * steps.length) / sizes.length);
    steps[step] = Math.max(steps[step] ?? 0, size);
  }
  return steps;
}

async function concernsOf(reader: ListReader, id: string): Promise<Concerns> {
  const severities = foldFindings(await listFindings(reader, id)).map(([{ severity }]) => severity);
  const drops = await listDrops(reader, id);
  return {
    errors: severities.filter((severity) => severity === "error").length,
    warnings: severities.filter((severity) => severity === "warning").length,
    losses: lossesOf(drops).length,
    unknownDrops: drops.filter(({ unknown }) => unknown.length > 0).length,
  };
}

export function listAnswers(reader: ListReader, yieldToEventLoop: YieldToEventLoop): ListAnswers {
  const { store } = reader;
  async function ofEach<T>(
    ids: readonly string[],
    read: (reader: ListReader, id: string) => Promise<T>,
  ): Promise<{ items: (T | null)[] }> {
    const items: (T | null)[] = [];
    for (const id of ids) {
      items.push(await unlessUnreadable(read(reader, id)));
      await yieldToEventLoop();
    }
    return { items };
  }
  return {
    listConversations: ({ query }) =>
      isPlainList(query)
        ? store.listConversations(query)
        : listChosen(reader, { ...query, top: query.top === "true" }, yieldToEventLoop),
    search: ({ query: { q, ...query } }) => searchEvents(store, q, query, yieldToEventLoop),
    totalsOfEach: async ({ body }) => ({ items: await totalsOfConversations(reader, body.ids, yieldToEventLoop) }),
    sizesOfEach: ({ body }) => ofEach(body.ids, roundSizes),
    concernsOfEach: ({ body }) => ofEach(body.ids, concernsOf),
  };
}
