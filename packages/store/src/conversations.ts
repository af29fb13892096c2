import { type Conversation, excerpt, type Page, type PageQuery, UserError } from "@context-lab/core";
import type { Selectable } from "kysely";
import { parseStored } from "./faults.ts";
import { newId } from "./ids.ts";
import { readPage } from "./paging.ts";
import type { Db, Tables } from "./tables.ts";

export type ConversationRow = Selectable<Tables["conversations"]>;
export type NewConversation = Pick<Conversation, "title" | "origin" | "createdAt"> &
  Partial<Pick<Conversation, "id" | "parent">>;

export function toConversation(row: ConversationRow): Conversation {
  const { id, title, origin, turns, events } = row;
  return {
    id,
    title,
    origin,
    createdAt: row.created_at,
    turns,
    events,
    parent: parseStored(row.parent ?? "null"),
    lab: parseStored(row.lab ?? "null"),
  };
}

export async function findConversation(db: Db, id: string): Promise<ConversationRow> {
  const row = await db.selectFrom("conversations").selectAll().where("id", "=", id).executeTakeFirst();
  if (row) return row;
  throw new UserError("not-found", `No conversation has the id ${excerpt(id, 60)}. GET /api/conversations lists them.`);
}

export function insertConversation(
  db: Db,
  { id = newId("c"), title, origin, createdAt, parent }: NewConversation,
): Promise<ConversationRow> {
  return db
    .insertInto("conversations")
    .values({
      id,
      title,
      origin,
      created_at: createdAt,
      turns: 0,
      events: 0,
      parent: parent ? JSON.stringify(parent) : null,
    })
    .returningAll()
    .executeTakeFirstOrThrow();
}

/** Without those that an import is still filling. */
export function listConversations(db: Db, query: PageQuery): Promise<Page<Conversation>> {
  return readPage(
    query,
    (after, limit) =>
      db
        .selectFrom("conversations")
        .selectAll()
        .where("key", ">", after)
        .where("key", "not in", db.selectFrom("leases").select("conversation").where("subject", "=", "import"))
        .orderBy("key")
        .limit(limit)
        .execute(),
    (row) => row.key,
    (rows) => rows.map(toConversation),
  );
}
