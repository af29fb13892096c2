import type { Store } from "@context-lab/store";
import { LRUCache } from "lru-cache";
import { Diagnosis } from "./diagnosis.ts";

/** Each holds its conversation's text in memory. */
const KEPT = 6;

export type Diagnoses = LRUCache<string, Diagnosis>;

/** The diagnoses of the conversations that were last looked at. `memo` gives one. */
export function keptDiagnoses(store: Store): Diagnoses {
  return new LRUCache({ max: KEPT, memoMethod: (id) => new Diagnosis(store, id) });
}
