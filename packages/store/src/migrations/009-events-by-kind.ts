import type { Kysely } from "kysely";

/** One turn's events of a type are then found without going through those of every turn. */
export async function indexEventsByKind<T>(db: Kysely<T>): Promise<void> {
  await db.schema.dropIndex("events_by_type").execute();
  await db.schema.createIndex("events_by_type").on("events").columns(["conversation", "type", "turn"]).execute();
}
