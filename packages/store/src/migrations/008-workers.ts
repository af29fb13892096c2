import type { Kysely } from "kysely";
import { required, serial } from "./columns.ts";

export async function createWorkers<T>(db: Kysely<T>): Promise<void> {
  await db.schema.alterTable("turns").addColumn("worker", "text").execute();
  await db.schema
    .createTable("workers")
    .addColumn("key", "integer", serial)
    .addColumn("name", "text", required)
    .addColumn("owner", "text", required)
    .addColumn("heartbeat", "bigint", required)
    .addColumn("batch", "text")
    .addColumn("arriving", "text", required)
    .execute();
}
