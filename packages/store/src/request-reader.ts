import type { Provenance, RequestSummary, SavedRequest } from "@context-lab/core";
import type { LoadedChunks } from "./chunks.ts";
import { MOST_LOADED } from "./chunks.ts";
import type { Database } from "./database.ts";
import { getProvenance } from "./derivations.ts";
import { findRequest, savedRequest } from "./requests.ts";

/** For going through many requests at once. They share most of their chunks, which are then read and checked only once. */
export class RequestReader {
  private readonly database: Database;
  private readonly loaded: LoadedChunks = new Map();

  constructor(database: Database) {
    this.database = database;
  }

  private get chunks(): LoadedChunks {
    if (this.loaded.size > MOST_LOADED) this.loaded.clear();
    return this.loaded;
  }

  /** Reconstructed requests have none. */
  async provenances(ids: readonly string[]): Promise<Map<string, Provenance>> {
    if (ids.length === 0) return new Map();
    return this.database.read(async (db) => {
      const found = new Map<string, Provenance>();
      for (const { id, derivation } of await db
        .selectFrom("requests")
        .select(["id", "derivation"])
        .where("id", "in", ids)
        .execute()) {
        if (derivation) found.set(id, await getProvenance(db, derivation, this.chunks));
      }
      return found;
    });
  }

  /** Null for a reconstructed request. */
  saved(id: string): Promise<(SavedRequest & { summary: RequestSummary }) | null> {
    return this.database.read(async (db) => {
      const { row, summary } = await findRequest(db, id);
      const saved = await savedRequest(db, row, this.chunks);
      return saved && { ...saved, summary };
    });
  }

  /** The last calls before a request that did not fail: in its conversation or, if it has none, over HTTP in any other. */
  callsBefore(id: string, limit: number): Promise<string[]> {
    return this.database.read(async (db) => {
      const { row } = await findRequest(db, id);
      const earlier = db
        .selectFrom("requests")
        .select("id")
        .where((where) => where.and({ purpose: "round", fidelity: "exact" }))
        .where("status", "!=", "failed")
        .where("key", "<", row.key)
        .orderBy("key", "desc")
        .limit(limit);
      const own = await earlier.where("conversation", "=", row.conversation).execute();
      const rows =
        own.length > 0 || row.exchange === null ? own : await earlier.where("exchange", "is not", null).execute();
      return rows.map((each) => each.id);
    });
  }
}
