import type { Database } from "./database.ts";
import { type Transfer, transfer } from "./transfer.ts";

export type { ExperimentReply } from "./experiment-calls.ts";
export type { ExperimentRecord, ExperimentRun } from "./experiment-log.ts";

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

/** A folder for SQLite, or the URL of a PostgreSQL database. */
export type StorePlace = string | { url: string };

async function openDatabase(place: StorePlace): Promise<Database> {
  return typeof place === "string" ? openSqlite(place) : (await import("./postgres/index.ts")).openPostgres(place.url);
}

/** Opens a store, creating or migrating it as needed. */
export async function openStore(place: StorePlace): Promise<Store> {
  return new Store(await openDatabase(place));
}

/** Copies a whole store into an empty one, and checks the copy. */
export async function copyStore(
  from: StorePlace,
  to: StorePlace,
  onProgress?: (table: string, rows: number) => void,
): Promise<Transfer> {
  const source = await openDatabase(from);
  try {
    const target = await openDatabase(to);
    return await transfer(source, target, onProgress).finally(() => target.close());
  } finally {
    await source.close();
  }
}

export { cutIntoChunks } from "./chunker.ts";
export { asBuffer } from "./chunks.ts";
export { explainDiskFault, isStoreFault } from "./faults.ts";
export { newId } from "./ids.ts";
export type { Jobs, TakenBatch, TakenTurn } from "./jobs.ts";
export type { KnownLog, LogFacts, LogMark } from "./logs.ts";
export { addressOf as databaseAddress, isPostgresUrl } from "./postgres/address.ts";
