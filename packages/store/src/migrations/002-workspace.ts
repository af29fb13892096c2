import type { Kysely } from "kysely";
import { owned, required, serial } from "./columns.ts";

export async function createWorkspace<T>(db: Kysely<T>): Promise<void> {
  await db.schema
    .createTable("objects")
    .addColumn("conversation", "integer", owned)
    .addColumn("oid", "text", required)
    .addColumn("type", "text", required)
    .addColumn("size", "integer", required)
    .addColumn("content", "blob", required)
    .addPrimaryKeyConstraint("objects_key", ["conversation", "oid"])
    .execute();
  await db.schema
    .createTable("agents")
    .addColumn("key", "integer", serial)
    .addColumn("name", "text", required)
    .addColumn("version", "text", required)
    .addColumn("yaml", "text", required)
    .addColumn("saved", "integer", required)
    .execute();
}
