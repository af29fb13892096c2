import { blockText } from "@context-lab/core";
import { sharedEnds } from "../same-block.ts";
import { changedSetting, idleMs, type Prefix, sharedLength } from "./prefix.ts";

export { type Prefix, prefixOf } from "./prefix.ts";

/** How many of a conversation's earlier requests are looked at for what they left in the cache. */
export const CACHE_SOURCES = 3;

/** A run of calls, or of results, is one position. */
function positionsBetween({ blocks }: Prefix, from: number, to: number): number {
  return blocks
    .slice(from, to)
    .filter(
      ({ block: { kind } }, at) =>
        !kind.startsWith("tool-") || kind === "tool-definition" || blocks[from + at - 1]?.block.kind !== kind,
    ).length;
}

/** The tokens of a block that two requests share before it differs. A cache without markers matches token by token. */
function partialTokens(source: Prefix, request: Prefix, at: number): number {
  const [theirs, ours] = [source.blocks[at], request.blocks[at]];
  if (!theirs || !ours || theirs.block.kind !== ours.block.kind || request.rules.step === 1) return 0;
  const text = blockText(ours.block);
  return Math.floor((ours.traced.tokens * sharedEnds(blockText(theirs.block), text).start) / Math.max(text.length, 1));
}

export function meetsMinimum({ rules }: Prefix, tokens: number): boolean {
  return tokens * rules.scale >= rules.minimum;
}

function eligibleFrom(source: Prefix, request: Prefix): number {
  const { rules, sums, points } = request;
  const sameModel = source.model === request.model && source.view.summary.format === request.view.summary.format;
  if (!sameModel || idleMs(source, request) > source.lifetimeMs) return 0;
  const matching = sharedLength(source, request);
  const shared = Math.min(matching, changedSetting(source, request)?.keeps ?? matching);
  const isFound = (length: number): boolean =>
    length <= shared &&
    (points ?? []).some((point) => point >= length && positionsBetween(request, length, point) < rules.lookback);
  const tokens = source.points
    ? (sums[Math.max(0, ...source.points.filter(isFound))] ?? 0)
    : (sums[shared] ?? 0) + (shared === matching ? partialTokens(source, request, shared) : 0);
  return meetsMinimum(request, tokens) ? tokens - (tokens % rules.step) : 0;
}

/** The estimated tokens that a request may read from what earlier ones left in the cache. No usage is looked at. */
export function eligibleTokens(request: Prefix, sources: readonly Prefix[]): number {
  return Math.max(0, ...sources.map((source) => eligibleFrom(source, request)));
}
