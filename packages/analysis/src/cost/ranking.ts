import { type Block, mergeRanges, type Range } from "@context-lab/core";
import { mcpServerOf } from "@context-lab/profiles";
import { z } from "zod";
import { ContentKind } from "../contents/kinds.ts";
import { loadOrigins, originOf } from "../contents/origins.ts";
import { sizedPieces } from "../contents/pieces.ts";
import { blockInEvents } from "../contents/saved-stacks.ts";
import type { RequestReading } from "../conversation/inspector.ts";
import type { LoadedEvents } from "../conversation/loaded-events.ts";
import { viewOf } from "../view.ts";
import { type CarriedBlock, eventBehind } from "./layouts.ts";
import type { Account } from "./ledger.ts";

const MOST_RANKED = 100;
/** Instructions and tools are many small blocks that add up under one name, so more of them are looked at. */
const MOST_IN_FRONT = 2000;
/** These stand for the same thing under one name, in whichever message an agent puts them. */
const STANDING: readonly ContentKind[] = ["instructions", "tools", "rules", "skills"];

export const RankedBlock = z.object({
  kind: ContentKind,
  name: z.string(),
  /** Its first event. Null for what is in no event, such as a lab's instructions. */
  event: z.int().nullable(),
  /** How many requests carried it, and the first of them. */
  requests: z.int(),
  request: z.string(),
  /** Our estimate of its size in one of those requests on average, and in all of them together. */
  tokens: z.int(),
  carried: z.int(),
  /** In US dollars, over those requests. Null where the ranking is by tokens. */
  cost: z.number().nullable(),
});
export type RankedBlock = z.infer<typeof RankedBlock>;

interface Share {
  kind: ContentKind;
  name: string;
  /** Its part of the block, from 0 to 1. */
  share: number;
}

type Row = Account & Pick<RankedBlock, "kind" | "name" | "event">;

/** A block's pieces are worked out once, for the size that it had then. */
const named = new WeakMap<CarriedBlock, { tokens: number; shares: Share[] }>();

function sharesOf(block: Block, { traced }: CarriedBlock, events: LoadedEvents): Share[] {
  const server = block.kind === "tool-definition" && mcpServerOf(block.name);
  if (server) return [{ kind: "tools", name: `Tools of the MCP server ${server}`, share: 1 }];
  const whole = Math.max(traced.tokens, 1);
  const pieces = sizedPieces(block, originOf(traced, events.at), whole);
  return pieces.map(({ kind, name, tokens }) => ({ kind, name, share: tokens / whole }));
}

/** A body is read only for a block whose words its events do not tell. */
async function nameAll(blocks: readonly CarriedBlock[], events: LoadedEvents, reader: RequestReading): Promise<void> {
  const fresh = blocks.filter((block) => named.get(block)?.tokens !== block.traced.tokens);
  const manifestBlocks = fresh.map(({ traced }) => traced);
  await events.load(manifestBlocks.flatMap((traced) => traced.events));
  await loadOrigins(manifestBlocks, events);
  const name = (carried: CarriedBlock, block: Block | undefined): void => {
    const shares: Share[] = block ? sharesOf(block, carried, events) : [];
    named.set(carried, { tokens: carried.traced.tokens, shares });
  };
  const inBodies = new Map<string, Map<number, CarriedBlock>>();
  for (const carried of fresh) {
    const { content, traced } = carried;
    const block = "block" in content ? content.block : blockInEvents(traced, events);
    if (block) name(carried, block);
    else if ("request" in content)
      inBodies.set(content.request, (inBodies.get(content.request) ?? new Map()).set(content.index, carried));
  }
  for (const [request, wanted] of inBodies) {
    const saved = await reader.saved(request);
    const seen = new Map(((saved && viewOf(saved)?.blocks) ?? []).map(({ index, block }) => [index, block]));
    for (const [index, carried] of wanted) name(carried, seen.get(index));
  }
}

function rowsOf(accounts: readonly [CarriedBlock, Account][]): Row[] {
  const rows = new Map<string, Row>();
  for (const [at, [block, { dollars, carried, held }]] of accounts.entries()) {
    const event = eventBehind(block.traced) ?? null;
    for (const { kind, name, share } of named.get(block)?.shares ?? []) {
      const key = `${STANDING.includes(kind) || event === null ? "" : at} ${kind} ${name}`;
      const row = rows.get(key) ?? { kind, name, event, dollars: 0, carried: 0, held: [] };
      rows.set(key, row);
      row.dollars += dollars * share;
      row.carried += carried * share;
      row.held = row.held.concat(held);
      if (event !== null) row.event = Math.min(row.event ?? event, event);
    }
  }
  return [...rows.values()];
}

export interface RankingSources {
  events: LoadedEvents;
  reader: RequestReading;
  /** The ids of the requests that were charged, in order. */
  charged: readonly string[];
}

/** The dearest blocks, split and named as the contents of a request are. */
export async function rankBlocks(
  accounts: ReadonlyMap<CarriedBlock, Account>,
  by: "cost" | "tokens",
  { events, reader, charged }: RankingSources,
): Promise<RankedBlock[]> {
  const weight = ({ dollars, carried }: Account): number => (by === "cost" ? dollars : carried);
  const sorted = [...accounts].filter(([, { carried }]) => carried > 0).sort(([, a], [, b]) => weight(b) - weight(a));
  const others = sorted.filter(([{ traced }]) => traced.part !== "front");
  const front = sorted.filter(([{ traced }]) => traced.part === "front");
  const looked = [...front.slice(0, MOST_IN_FRONT), ...others.slice(0, MOST_RANKED)];
  await nameAll(
    looked.map(([block]) => block),
    events,
    reader,
  );
  // A piece that is cheaper than a block which was not looked at would stand too high in the list.
  const [, firstLeftOut] = others[MOST_RANKED] ?? [];
  return rowsOf(looked)
    .filter((row) => row.carried >= 1 && weight(row) >= (firstLeftOut ? weight(firstLeftOut) : 0))
    .sort((a, b) => weight(b) - weight(a))
    .slice(0, MOST_RANKED)
    .map(({ kind, name, event, dollars, carried, held }) => {
      const ranges: Range[] = mergeRanges(held);
      const requests = ranges.reduce((sum, { from, to }) => sum + to - from + 1, 0);
      return {
        ...{ kind, name, event, requests },
        request: charged[(ranges[0]?.from ?? 1) - 1] ?? "",
        tokens: Math.round(carried / requests),
        carried: Math.round(carried),
        cost: by === "cost" ? dollars : null,
      };
    });
}
