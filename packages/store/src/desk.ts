import type { Conversation, Event, Provenance, RequestOutcome, RequestSummary, SavedRequest } from "@context-lab/core";
import { findConversation, type NewConversation, toConversation } from "./conversations.ts";
import { eventRowsAfter, toEvents } from "./events.ts";
import type { WaitingCapture } from "./inbox.ts";
import { findLogs, type KnownLog } from "./logs.ts";
import { findRequest, latestRound, provenanceOf, savedRequest, savedResponse, toSummary } from "./requests.ts";
import type { Db } from "./tables.ts";
import { batches } from "./tables.ts";
import type { Writer } from "./writer.ts";

/** What stitching reads, across conversations, inside one transaction. */
export class ReadingDesk {
  protected readonly db: Db;

  constructor(db: Db) {
    this.db = db;
  }

  /** The conversations that bear most of these marks. Among equals, those where they stand nearest the end, then the latest. */
  async bearing(hashes: readonly string[], limit: number): Promise<string[]> {
    if (hashes.length === 0) return [];
    const rows = await this.db
      .selectFrom("marks")
      .innerJoin("conversations", "conversations.key", "marks.conversation")
      .innerJoin("changes", "changes.conversation", "conversations.id")
      .select("conversations.id")
      .where("marks.hash", "in", hashes)
      .groupBy(["conversations.id", "conversations.events", "changes.cursor"])
      .orderBy(({ fn }) => fn.countAll(), "desc")
      .orderBy((row) => row("conversations.events", "-", row.fn.max("marks.seq")))
      .orderBy("changes.cursor", "desc")
      .limit(limit)
      .execute();
    return rows.map(({ id }) => id);
  }

  /** The conversations that bear one mark, the one that changed last first. */
  marked(hash: string, limit: number): Promise<{ conversation: string; request: string | null }[]> {
    return this.db
      .selectFrom("marks")
      .innerJoin("conversations", "conversations.key", "marks.conversation")
      .innerJoin("changes", "changes.conversation", "conversations.id")
      .select(["conversations.id as conversation", "marks.request"])
      .where("marks.hash", "=", hash)
      .orderBy("changes.cursor", "desc")
      .limit(limit)
      .execute();
  }

  /** Whether any of these ids is that of a conversation or a request. */
  async hasAny(ids: readonly string[]): Promise<boolean> {
    for (const batch of batches(ids))
      for (const table of ["conversations", "requests"] as const)
        if (await this.db.selectFrom(table).select("id").where("id", "in", batch).executeTakeFirst()) return true;
    return false;
  }

  logs(column: "opening" | "session" | "above", value: string): Promise<KnownLog[]> {
    return findLogs(this.db, column, value);
  }

  async conversation(id: string): Promise<Conversation> {
    return toConversation(await findConversation(this.db, id));
  }

  async eventsAfter(conversation: string, after: number): Promise<Event[]> {
    const { key, events } = await findConversation(this.db, conversation);
    return events > after ? toEvents(this.db, await eventRowsAfter(this.db, key, after, events)) : [];
  }

  async latestRound(conversation: string): Promise<RequestSummary | null> {
    const row = await latestRound(this.db, (await findConversation(this.db, conversation)).key);
    return row ? toSummary(row, conversation) : null;
  }

  async summary(request: string): Promise<RequestSummary> {
    return (await findRequest(this.db, request)).summary;
  }

  async provenance(request: string): Promise<Provenance | null> {
    return provenanceOf(this.db, (await findRequest(this.db, request)).row);
  }

  async saved(request: string): Promise<SavedRequest | null> {
    return savedRequest(this.db, (await findRequest(this.db, request)).row);
  }

  async response(request: string): Promise<RequestOutcome["response"]> {
    return savedResponse(this.db, (await findRequest(this.db, request)).row);
  }
}

export interface Writers {
  open(conversation: string): Promise<Writer>;
  create(conversation: NewConversation): Promise<Writer>;
}

/** The same inside a write. */
export class Desk extends ReadingDesk {
  readonly writers: Writers;

  constructor(db: Db, writers: Writers) {
    super(db);
    this.writers = writers;
  }

  /** Takes on the work that a capture waits for. False when another process has done it meanwhile. */
  async claim({ stored: { id }, placed, ending }: WaitingCapture): Promise<boolean> {
    const state = { id, placed: placed ? 1 : 0 } as const;
    const taken = ending
      ? this.db
          .deleteFrom("captures")
          .where((where) => where.and(state))
          .returning("id")
          .execute()
      : this.db
          .updateTable("captures")
          .set({ placed: 1 })
          .where((where) => where.and(state))
          .returning("id")
          .execute();
    return (await taken).length > 0;
  }
}
