import { type RequestSummary, totalTokens } from "@context-lab/core";
import { costOf } from "../cache/cost.ts";
import { COUNTING_ERROR } from "../cache/misses.ts";
import type { PriceList } from "../cache/prices.ts";
import { ReportedMisses, rulesOf } from "../cache/reported-misses.ts";
import { cacheRounds } from "../conversation/cache-rounds.ts";
import type { Diagnoser } from "../conversation/diagnoses.ts";
import type { CacheBreak, CacheRow } from "../shapes.ts";
import { billedCalls } from "./billed-calls.ts";

export interface RoundCache {
  row: CacheRow;
  /** The round's number in its conversation, from 1. */
  number: number;
  /** Its break if that lost tokens, or else what the provider missed of a prefix that was unchanged. */
  miss: CacheBreak | null;
}

function rowFromUsage(prices: PriceList, round: RequestSummary, found: CacheBreak | null): CacheRow {
  const { usage } = round;
  return {
    request: round.id,
    rules: rulesOf(round).name,
    tokens: totalTokens(round.partTokens),
    eligible: null,
    input: usage?.input ?? null,
    read: usage?.cacheRead ?? null,
    written: usage?.cacheWritten ?? null,
    ...costOf(prices, round),
    break: found,
  };
}

/** The rounds whose content is known are judged by it, and the others by their usage. A round with neither is left out. */
export async function roundCaches(
  diagnoser: Diagnoser,
  conversation: string,
  prices: PriceList,
): Promise<RoundCache[]> {
  const diagnosis = diagnoser.diagnoses.memo(conversation);
  const rounds = (await billedCalls(diagnoser, diagnosis)).filter(({ purpose }) => purpose === "round");
  // This brings the landmarks up to date with those rounds.
  await diagnosis.sight();
  const hasContent = rounds.some(({ fidelity }) => fidelity !== "reconstructed");
  const judged = hasContent ? await cacheRounds(diagnoser, conversation, prices) : [];
  const predicted = new Map(judged.map(({ row }) => [row.request, row]));
  const misses = new ReportedMisses(prices, diagnosis.events.landmarks, rounds);
  return rounds.flatMap((round, at): RoundCache[] => {
    const row = predicted.get(round.id);
    if (!row) {
      const miss = misses.next(round);
      return round.usage ? [{ row: rowFromUsage(prices, round, miss), number: at + 1, miss }] : [];
    }
    const share = (row.eligible ?? 0) / Math.max(row.tokens, 1);
    const reported = misses.next(round, share);
    // The eligible share is our estimate, so a small difference from it shows nothing.
    const isClear = reported !== null && reported.lost > (row.input ?? 0) * COUNTING_ERROR;
    return [{ row, number: at + 1, miss: row.break?.lost ? row.break : isClear ? reported : null }];
  });
}
