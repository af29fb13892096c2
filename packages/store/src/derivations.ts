import { type Provenance, readProvenance } from "@context-lab/core";
import { getBytes, type LoadedChunks } from "./chunks.ts";
import type { Db } from "./tables.ts";

export async function getProvenance(db: Db, list: Buffer, loaded?: LoadedChunks): Promise<Provenance> {
  return readProvenance(await getBytes(db, list, loaded));
}
