import type { Db } from "./tables.ts";

export interface Changes {
  cursor: number;
  conversations: string[];
}

/** Moves the cursor on, and records that a conversation changed there. */
export async function markChanged(db: Db, conversation: string): Promise<number> {
  const { value: cursor } = await db
    .updateTable("counters")
    .set((row) => ({ value: row("value", "+", 1) }))
    .where("name", "=", "cursor")
    .returning("value")
    .executeTakeFirstOrThrow();
  await db
    .insertInto("changes")
    .values({ conversation, cursor })
    .onConflict((conflict) => conflict.column("conversation").doUpdateSet({ cursor }))
    .execute();
  return cursor;
}

/** What any process changed after a cursor. Without one, only the present cursor. */
export async function changesSince(db: Db, since: number | null): Promise<Changes> {
  const { value } = await db
    .selectFrom("counters")
    .select("value")
    .where("name", "=", "cursor")
    .executeTakeFirstOrThrow();
  if (since === null || since === value) return { cursor: value, conversations: [] };
  const rows = await db.selectFrom("changes").select("conversation").where("cursor", ">", since).execute();
  return { cursor: value, conversations: rows.map(({ conversation }) => conversation) };
}
