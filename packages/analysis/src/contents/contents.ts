import { type Event, sortedUnique } from "@context-lab/core";
import { compactionIn } from "@context-lab/formats";
import { mcpServerOf } from "@context-lab/profiles";
import { costOf, modelOf, windowHolding } from "../cache/cost.ts";
import type { Diagnoser } from "../conversation/diagnoses.ts";
import { openRequest } from "../conversation/requests.ts";
import { viewOf } from "../view.ts";
import { unknownTokens } from "./groups.ts";
import type { ContentItem, Contents } from "./kinds.ts";
import { loadOrigins, withOrigins } from "./origins.ts";
import { sizedPieces } from "./pieces.ts";

/** Tools travel under names with fewer kinds of character than events have, and a namespace is written in several ways. */
function toolKey(name: string): string {
  return name.replace(/[^\w-]|_+/g, "_").replace(/_+/g, "_");
}

function callCounter(calls: readonly Extract<Event, { type: "tool.call" }>[]): (tool: string) => number {
  const counts = new Map<string, number>();
  for (const { name, namespace } of calls) {
    const key = toolKey(namespace ? `${namespace}.${name}` : name);
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  // A call of a tool in the default namespace does not name it.
  return (tool) =>
    (counts.get(toolKey(tool)) ?? 0) +
    (tool.startsWith("functions.") ? (counts.get(toolKey(tool.slice("functions.".length))) ?? 0) : 0);
}

function itemsOf(blocks: ReturnType<typeof withOrigins>, callsOf: (tool: string) => number): ContentItem[] {
  const items = new Map<string, ContentItem>();
  const largest = new Map<ContentItem, { tokens: number; lastBlock: number }>();
  for (const { block, traced, index, deferred, origin } of blocks) {
    for (const { kind, name, tokens, entries } of sizedPieces(block, origin, traced.tokens)) {
      const isDefinition = block.kind === "tool-definition";
      const tool = kind === "result" ? origin.call?.name : "name" in block ? block.name : undefined;
      const server = tool && mcpServerOf(tool);
      const key = `${kind} ${tool} ${name}`;
      const item = items.get(key) ?? {
        ...{ kind, name, tokens: 0, events: [], blocks: 0, block: index },
        ...(tool && { tool }),
        ...(server && { server }),
        ...(isDefinition && { calls: callsOf(name), ...(deferred && { deferred }) }),
      };
      items.set(key, item);
      const seen = largest.get(item);
      item.tokens += tokens;
      if (seen?.lastBlock !== index) item.blocks++;
      if (!seen || tokens > seen.tokens) item.block = index;
      largest.set(item, { tokens: Math.max(tokens, seen?.tokens ?? 0), lastBlock: index });
      // A later copy of a list takes the place of the earlier one, or adds a few entries to it.
      if (entries) item.entries = Math.max(item.entries ?? 0, entries);
      item.events.push(...(block.kind === "tool-call" ? traced.events.slice(-1) : traced.events));
    }
  }
  return [...items.values()].map((item) => ({ ...item, events: sortedUnique(item.events) }));
}

/** What a request is made of. */
export async function requestContents(diagnoser: Diagnoser, id: string): Promise<Contents> {
  const request = await openRequest(diagnoser, id);
  const { summary, derivation } = request;
  const diagnosis = diagnoser.diagnoses.memo(summary.conversation);
  await diagnosis.sight();
  await loadOrigins(derivation.blocks, diagnosis.events);
  const blocks = withOrigins(viewOf(request)?.blocks ?? [], diagnosis.events.at);
  const hasTools = blocks.some(({ block }) => block.kind === "tool-definition");
  const calls = hasTools ? await diagnoser.store.eventsOfTypes(summary.conversation, ["tool.call"]) : [];
  const items = itemsOf(blocks, callCounter(calls));

  const estimated = derivation.blocks.reduce((sum, { tokens }) => sum + tokens, 0);
  const reported = summary.usage?.input ?? null;
  const isLog = summary.fidelity === "reconstructed";
  const hasGaps =
    isLog ||
    blocks.length === 0 ||
    blocks.some(({ block, traced }) => traced.source === "unknown" || compactionIn(block)?.summary === null);
  const tokens = unknownTokens(estimated, hasGaps, reported);
  const name = isLog ? "Not in the log" : blocks.length === 0 ? "Unreadable body" : "Held by the provider";
  if (tokens > 0) items.push({ kind: "unknown", name, tokens, events: [], blocks: 0, block: null });

  const prices = await diagnoser.prices();
  return {
    items: items.sort((a, b) => b.tokens - a.tokens),
    ...{ estimated, reported, hasGaps },
    window: windowHolding(prices(modelOf(summary)), reported ?? estimated),
    cost: costOf(prices, summary).cost,
  };
}
