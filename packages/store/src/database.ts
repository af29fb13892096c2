import type { Db } from "./tables.ts";

/** What the store needs of a database engine. All queries go through Kysely, so engines share them. */
export interface Database {
  /** Runs against one snapshot. */
  read<T>(work: (db: Db) => Promise<T>): Promise<T>;
  /** All or nothing, one writer at a time across processes, and on disk when it resolves. */
  write<T>(work: (db: Db) => Promise<T>): Promise<T>;
  /** The engine's own check of its files. */
  damage(): Promise<string[]>;
  /** Gives freed space back to the file system. */
  shrink(): Promise<void>;
  close(): Promise<void>;
}
