import { z } from "zod";
import type { Block, PlacedBlock, RequestPart } from "../blocks.ts";
import { sha256, toBytes } from "../text.ts";

/** A prefix that a provider may have cached, by the hash of all its blocks. */
export const CachePoint = z.object({ hash: z.string(), tokens: z.int() });
export type CachePoint = z.infer<typeof CachePoint>;

const CACHED_PARTS: readonly RequestPart[] = ["front", "history", "turn"];

/** For each block, a hash of it and of everything before it. */
export function prefixHashes(seed: string, blocks: readonly Block[]): string[] {
  let hash = seed;
  return blocks.map((block) => {
    hash = sha256(toBytes(hash + JSON.stringify(block))).slice(0, 32);
    return hash;
  });
}

/**
 * The indexes of the blocks that carry a cache marker: the end of the front, of the history and of the turn.
 * Providers read tools before instructions, so the front ends at its last instructions. Reasoning cannot be marked.
 */
export function markerPlaces(blocks: readonly PlacedBlock[]): number[] {
  const last = (part: RequestPart, fits: (block: Block) => boolean): number =>
    blocks.findLastIndex((placed) => placed.part === part && fits(placed.block));
  return CACHED_PARTS.map((part) => {
    const instructions = part === "front" ? last(part, ({ kind }) => kind === "system") : -1;
    return instructions >= 0 ? instructions : last(part, ({ kind }) => kind !== "reasoning" && kind !== "opaque");
  }).filter((index) => index >= 0);
}

/** The points that this request leaves in the cache, and the tokens that it could read from the `cached` ones. */
export function cacheOutlook(
  seed: string,
  blocks: readonly (PlacedBlock & { tokens: number })[],
  cached: readonly CachePoint[],
): { points: CachePoint[]; eligible: number } {
  const hashes = prefixHashes(
    seed,
    blocks.map(({ block }) => block),
  );
  const ends = CACHED_PARTS.map((part) => blocks.findLastIndex((placed) => placed.part === part));
  const points: CachePoint[] = [];
  let [tokens, eligible] = [0, 0];
  for (const [index, hash] of hashes.entries()) {
    tokens += blocks[index]?.tokens ?? 0;
    if (cached.some((point) => point.hash === hash)) eligible = tokens;
    if (ends.includes(index)) points.push({ hash, tokens });
  }
  return { points, eligible };
}
