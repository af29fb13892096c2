import {
  type Charge,
  countIn,
  INPUT_UNITS,
  READ_UNITS,
  type UnitCounts,
  type Usage,
  WRITE_UNITS,
} from "@context-lab/core";
import type { CacheBreak } from "../shapes.ts";
import type { PredictedBreak } from "./breaks.ts";
import { type BilledRequest, costAt, queryFor } from "./cost.ts";
import type { PriceList } from "./prices.ts";

/** Our count of a part of a request may differ from the provider's by this share of the whole. */
export const COUNTING_ERROR = 0.05;
/** A count of the input below this share of ours is not of the whole request, so nothing is concluded from it. */
const PLAUSIBLE = 0.6;

/** A request with our estimates for it. */
export interface Judged extends BilledRequest {
  tokens: number;
  eligible: number;
  /** Its provider caches only at markers, and so reports all that it caches. */
  isMarked: boolean;
  /** Its provider rounds what it reads down to a multiple of this. */
  step: number;
}

export interface Figures {
  input: number;
  read: number;
  written: number | null;
}

/** The later passes of a call read what its first pass wrote, so only the first shows what the call found in the cache. */
function firstPass(usage: Usage | null): Charge | undefined {
  return usage?.billing?.charges[0];
}

/** What the provider reported of a request's use of the cache, or null. */
export function reportedFigures(usage: Usage | null): Figures | null {
  if (!usage || usage.cacheRead === null) return null;
  const counts = firstPass(usage)?.counts;
  if (!counts) return { input: usage.input, read: usage.cacheRead, written: usage.cacheWritten };
  return {
    input: countIn(counts, INPUT_UNITS),
    read: countIn(counts, READ_UNITS),
    written: usage.cacheWritten === null ? null : countIn(counts, WRITE_UNITS),
  };
}

function figuresOf({ usage, tokens }: Judged): Figures | null {
  return usage && usage.input >= tokens * PLAUSIBLE ? reportedFigures(usage) : null;
}

/** How much less a request would have cost, had it read these tokens from the cache. Null if that is not known. */
export function savingOf(prices: PriceList, request: BilledRequest, tokens: number): number | null {
  const charge = firstPass(request.usage);
  if (!charge) return null;
  const counts: UnitCounts = { ...charge.counts };
  let left = tokens;
  // What is written stands before what is not cached at all.
  for (const unit of [...WRITE_UNITS.toReversed(), "input"] as const) {
    const moved = Math.min(left, counts[unit] ?? 0);
    counts[unit] = (counts[unit] ?? 0) - moved;
    counts.cacheRead = (counts.cacheRead ?? 0) + moved;
    left -= moved;
  }
  const { price } = prices(queryFor(request, charge));
  const paid = costAt(price, charge.counts);
  const withHit = costAt(price, counts);
  return paid === null || withHit === null ? null : paid - withHit;
}

/** The tokens that a break cost by the provider's count. Zero if its figures disprove the break, and null without them. */
function missedTokens(
  { found, cachedShare, resentShare }: PredictedBreak,
  earlier: Judged,
  later: Judged,
): number | null {
  const now = figuresOf(later);
  if (!now) return null;
  const readShare = now.read / Math.max(now.input, 1);
  const predictedShare = later.eligible / later.tokens;
  const unbrokenShare = (later.eligible + found.lost) / later.tokens;
  if (readShare > predictedShare + COUNTING_ERROR && readShare > unbrokenShare - COUNTING_ERROR) return 0;

  const then = figuresOf(earlier);
  // A provider may also miss what was still eligible, and that part is not the break's doing.
  if (!then || readShare < predictedShare / 2)
    return Math.min(Math.round((found.lost * now.input) / later.tokens), now.input - now.read);
  const estimated = then.input * cachedShare;
  const reported = earlier.isMarked && then.written !== null ? then.read + then.written : null;
  const cached = reported ?? estimated - (estimated % later.step);
  return Math.max(0, Math.min(Math.round((cached - now.read) * resentShare), now.input - now.read));
}

/** A predicted break, held against the usage of both requests. Null if the provider read the prefix all the same. */
export function judgeBreak(
  prices: PriceList,
  predicted: PredictedBreak,
  earlier: Judged,
  later: Judged,
): CacheBreak | null {
  if (predicted.found.lost === 0) return { ...predicted.found, missed: null, cost: null };
  const missed = missedTokens(predicted, earlier, later);
  if (missed === 0) return null;
  return { ...predicted.found, missed, cost: missed === null ? null : savingOf(prices, later, missed) };
}

/** Whether the provider read far more than its markers allow, as it does behind a gateway that adds its own. */
export function readsUnmarked(request: Judged, unmarked: number): boolean {
  const now = figuresOf(request);
  return now !== null && now.read / Math.max(now.input, 1) > (request.eligible + unmarked / 2) / request.tokens;
}

/** Estimated tokens of a request's uncached end, in the provider's own count. Null without one. */
export function asReported(request: Judged, estimated: number): number | null {
  const now = figuresOf(request);
  if (!now) return null;
  return Math.round((now.input - now.read) * Math.min(1, estimated / Math.max(request.tokens - request.eligible, 1)));
}
