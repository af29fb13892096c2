import { unpackIds } from "./id-lists.ts";
import { batches, type Db } from "./tables.ts";

/** Every column that lists chunks. A new one must be added here, or its content would be swept away. */
const REFERENCES = [
  ["events", "parts"],
  ["objects", "content"],
  ["requests", "body"],
  ["requests", "context"],
  ["requests", "derivation"],
  ["requests", "response"],
] as const;

async function forEachChunk(
  db: Db,
  side: "=" | "!=",
  conversation: number,
  visit: (id: number) => void,
): Promise<void> {
  for (const [table, column] of REFERENCES) {
    const rows = await db
      .selectFrom(table)
      .select(`${column} as list`)
      .where("conversation", side, conversation)
      .execute();
    for (const { list } of rows) if (list) unpackIds(list).forEach(visit);
  }
}

/** Deletes the chunks that this conversation uses and nothing else does, and its calls that are still in the inbox. */
export async function sweepChunksOf(db: Db, conversation: number): Promise<void> {
  const unshared = new Set<number>();
  await forEachChunk(db, "=", conversation, (id) => unshared.add(id));
  const own = db.selectFrom("requests").select("id").where("conversation", "=", conversation);
  for (const { response } of await db.deleteFrom("captures").where("id", "in", own).returning("response").execute()) {
    for (const id of response ? unpackIds(response) : []) unshared.add(id);
  }
  await forEachChunk(db, "!=", conversation, (id) => unshared.delete(id));
  for (const { body, response } of await db.selectFrom("captures").select(["body", "response"]).execute()) {
    for (const id of [body, response].flatMap((list) => (list ? unpackIds(list) : []))) unshared.delete(id);
  }
  await db
    .updateTable("counters")
    .set((row) => ({ value: row("value", "+", 1) }))
    .where("name", "=", "sweeps")
    .execute();
  for (const batch of batches([...unshared])) await db.deleteFrom("chunks").where("id", "in", batch).execute();
}
