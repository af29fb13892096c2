import type { Kysely } from "kysely";
import { owned, required } from "./columns.ts";

export async function createShare<T>(db: Kysely<T>): Promise<void> {
  await db.schema
    .createTable("bookmarks")
    .addColumn("request", "text", (column) => column.primaryKey())
    .addColumn("conversation", "integer", owned)
    .addColumn("data", "text", required)
    .execute();
  await db.schema.alterTable("requests").addColumn("redacted", "integer").execute();
}
