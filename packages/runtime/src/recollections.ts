import { Recollection } from "@context-lab/core";
import { LRUCache } from "lru-cache";

/** Each holds its conversation's text and search index in memory. */
const KEPT = 8;

export type Recollections = LRUCache<string, Recollection>;

/** Those of the conversations that last retrieved or summarised. `memo` gives one. */
export function keptRecollections(): Recollections {
  return new LRUCache({ max: KEPT, memoMethod: () => new Recollection() });
}
