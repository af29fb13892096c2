import type { Kysely } from "kysely";
import { required } from "./columns.ts";

export async function createSettings<T>(db: Kysely<T>): Promise<void> {
  await db.schema
    .createTable("settings")
    .addColumn("name", "text", (column) => column.primaryKey())
    .addColumn("value", "text", required)
    .execute();
}
