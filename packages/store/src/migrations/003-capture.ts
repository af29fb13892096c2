import { type Kysely, sql } from "kysely";
import { owned, required, serial, unique } from "./columns.ts";

export async function createCapture<T>(db: Kysely<T>): Promise<void> {
  const statements = [
    db.schema.alterTable("requests").addColumn("context", "blob"),
    db.schema.alterTable("requests").addColumn("exchange", "text"),
    db.schema.alterTable("requests").addColumn("response_headers", "text"),
    db.schema
      .createTable("captures")
      .addColumn("key", "integer", serial)
      .addColumn("id", "text", unique)
      .addColumn("call", "text", required)
      .addColumn("body", "blob", required)
      .addColumn("sha256", "text", required)
      .addColumn("owner", "text", required)
      .addColumn("heartbeat", "bigint", required)
      .addColumn("placed", "integer", required)
      .addColumn("ending", "text")
      .addColumn("response", "blob"),
    db.schema
      .createTable("marks")
      .addColumn("hash", "text", required)
      .addColumn("conversation", "integer", owned)
      .addColumn("seq", "integer", required)
      .addColumn("request", "text")
      .addPrimaryKeyConstraint("marks_key", ["hash", "conversation"]),
    db.schema.createIndex("marks_by_conversation").on("marks").column("conversation"),
  ];
  for (const statement of statements) await statement.execute();
  await sql`insert into counters (name, value) values ('sweeps', 0)`.execute(db);
}
