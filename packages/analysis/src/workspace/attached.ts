import { type EventOf, figure, inRange, type RequestSummary, totalTokens } from "@context-lab/core";
import type { Records } from "../conversation/inspector.ts";
import type { Round } from "../trace/holders.ts";
import type { FileLedger } from "./ledger.ts";
import type { Copy } from "./touches.ts";

/** The files that an agent may have attached to its summary without writing that in its log. */
export interface Attached {
  reason: string;
  /** By path, with the copies that the compaction took. */
  files: Map<string, Copy[]>;
}

/** Claude Code attaches this many of the files that it used last, and its older logs do not record them. */
const MOST_ATTACHED = 5;
/** A provider may count up to this many tokens for each of ours, and a request's own wrapping comes to less than the second number. */
const COUNT_FACTOR = 1.35;
const FEWEST_UNSEEN = 500;

/** The first request shows what a log always lacks, such as instructions. This is what a later one lacks beyond that. */
function unseenTokens(first: RequestSummary, later: RequestSummary): number {
  if (!first.usage || !later.usage) return 0;
  const growth = totalTokens(later.partTokens) - totalTokens(first.partTokens);
  return later.usage.input - first.usage.input - Math.max(growth, growth * COUNT_FACTOR);
}

/** Null unless the provider counted more for the first round after a compaction than the log explains. Both the map and the losses go by this. */
export async function maybeAttached(
  store: Records,
  rounds: readonly Round[],
  { seq, drops }: EventOf<"history.compacted">,
  ledger: FileLedger,
): Promise<Attached | null> {
  const [first] = rounds;
  const next = rounds.find(({ summary }) => summary.upTo >= seq);
  if (!first || next?.summary.fidelity !== "reconstructed") return null;
  const { summary: before } = await store.getRequest(first.summary.id);
  const unseen = unseenTokens(before, (await store.getRequest(next.summary.id)).summary);
  if (unseen < FEWEST_UNSEEN) return null;
  const used = [...ledger.touches].flatMap(([path, all]) => {
    const touches = all.filter(({ at }) => inRange(drops, at));
    const copies = touches.filter((touch) => touch.kind === "copy");
    const last = touches.at(-1);
    const isUsed = last && (last.kind === "copy" ? last.source !== "rules" : last.how !== "delete");
    return isUsed && copies.length > 0 ? [{ path, copies, at: last.at }] : [];
  });
  const latest = used.sort((a, b) => b.at - a.at).slice(0, MOST_ATTACHED);
  if (latest.length === 0) return null;
  const tokens = figure(Math.round(unseen / 100) * 100);
  return {
    reason: `The provider counted about ${tokens} tokens that the log does not explain. The agent may have attached the files that it used last.`,
    files: new Map(latest.map(({ path, copies }) => [path, copies])),
  };
}
