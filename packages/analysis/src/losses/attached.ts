import { type Event, figure, type RequestSummary, totalTokens } from "@context-lab/core";
import type { Records } from "../conversation/inspector.ts";
import type { EventAt } from "../conversation/loaded-events.ts";
import type { Round } from "../trace/holders.ts";
import { type Passage, passagesOf } from "../trace/passages.ts";
import { callOf, readsOf, useOf } from "./results.ts";
import { isSamePath } from "./spellings.ts";

/** The files that an agent may have attached to its summary without writing that in its log. */
export interface Attached {
  reason: string;
  paths: string[];
  /** Their text, as it was last read. */
  texts: Passage[];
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

/** For the first request after a compaction, which took `departed`. Null unless the provider counted more than the log explains. */
export async function maybeAttached(
  store: Records,
  [first, round]: [Round, Round],
  departed: readonly Event[],
  eventAt: EventAt,
): Promise<Attached | null> {
  if (round.summary.fidelity !== "reconstructed") return null;
  const paths: string[] = [];
  const texts: Passage[] = [];
  const isRecent = (path: string): boolean => paths.some((each) => isSamePath(each, path));
  for (const event of departed.toReversed()) {
    const call = event.type === "tool.result" && event.ok ? callOf(event, eventAt) : undefined;
    if (!call) continue;
    for (const { path } of [...useOf(call).reads, ...useOf(call).writes])
      if (paths.length < MOST_ATTACHED && !isRecent(path)) paths.push(path);
    if (readsOf(event, eventAt).some(({ path }) => isRecent(path))) texts.push(...passagesOf(event, eventAt));
  }
  if (paths.length === 0) return null;
  const { summary: before } = await store.getRequest(first.summary.id);
  const unseen = unseenTokens(before, (await store.getRequest(round.summary.id)).summary);
  if (unseen < FEWEST_UNSEEN) return null;
  const tokens = figure(Math.round(unseen / 100) * 100);
  const reason = `The provider counted about ${tokens} tokens that the log does not explain. The agent may have attached the files that it used last.`;
  return { reason, paths, texts };
}
