export type { ExperimentRecord, ExperimentReply, ExperimentRun } from "./experiment-log.ts";

import { openSqlite } from "./sqlite.ts";
import { Store } from "./store.ts";

export type { Desk, ReadingDesk } from "./desk.ts";
export type { CallEnding, CallFacts, Capture, Naming, WaitingCapture } from "./inbox.ts";
export type { Lease } from "./leases.ts";
export type { Mark } from "./marks.ts";
export { objectId } from "./objects.ts";
export { hasEnded, thisProcess } from "./owner.ts";
export type { Recipe, StoredBody } from "./requests.ts";
export { STORE_FILE } from "./sqlite.ts";
export type { Store } from "./store.ts";
export type { TokenCounts } from "./token-counts.ts";
export type { TurnCount } from "./turn-index.ts";
export type { NewEvent, Writer } from "./writer.ts";

/** Opens the store in a folder, creating or migrating it as needed. */
export async function openStore(folder: string): Promise<Store> {
  return new Store(await openSqlite(folder));
}
export { cutIntoChunks } from "./chunker.ts";
export { asBuffer } from "./chunks.ts";
export { newId } from "./ids.ts";
export type { KnownLog, LogFacts, LogMark } from "./logs.ts";
