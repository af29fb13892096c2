import { type Block, blockText, fromBytes } from "@context-lab/core";
import { Query } from "./query.ts";

/** In how many places a body holds a text, matched as a trace matches it. A text that is in no block, but elsewhere in the bytes, counts once. */
export function placesHolding(blocks: readonly Block[], body: Uint8Array, text: string): number {
  const query = new Query(text);
  const holding = blocks.filter((block) => query.isIn(blockText(block)));
  return holding.length || Number(query.isIn(fromBytes(body)));
}
