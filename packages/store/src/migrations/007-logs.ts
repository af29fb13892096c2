import type { Kysely } from "kysely";
import { owned, required } from "./columns.ts";

export async function createLogs<T>(db: Kysely<T>): Promise<void> {
  await db.schema
    .createTable("logs")
    .addColumn("conversation", "integer", (column) => owned(column).unique())
    .addColumn("opening", "text", required)
    .addColumn("session", "text", required)
    .addColumn("above", "text")
    .addColumn("state", "text", required)
    .execute();
  for (const column of ["opening", "session", "above"])
    await db.schema.createIndex(`logs_by_${column}`).on("logs").column(column).execute();
}
