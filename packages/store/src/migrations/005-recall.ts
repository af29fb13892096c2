import type { Kysely } from "kysely";
import { owned, required, serial, unique } from "./columns.ts";

export async function createRecall<T>(db: Kysely<T>): Promise<void> {
  const statements = [
    db.schema
      .createTable("summaries")
      .addColumn("position", "integer", serial)
      .addColumn("conversation", "integer", owned)
      .addColumn("key", "text", required)
      .addColumn("author", "text", required)
      .addColumn("content", "blob", required)
      .addUniqueConstraint("one_summary", ["conversation", "key"]),
    db.schema
      .createTable("experiments")
      .addColumn("key", "integer", serial)
      .addColumn("id", "text", unique)
      .addColumn("facts", "text", required)
      .addColumn("fingerprint", "text", required)
      .addColumn("data", "blob", required)
      .addColumn("status", "text", required)
      .addColumn("run", "integer", required)
      .addColumn("owner", "text", required)
      .addColumn("heartbeat", "bigint", required)
      .addColumn("done", "integer", required)
      .addColumn("error", "text")
      .addColumn("result", "text"),
    db.schema
      .createTable("experiment_records")
      .addColumn("experiment", "integer", (column) =>
        column.notNull().references("experiments.key").onDelete("cascade"),
      )
      .addColumn("kind", "text", required)
      .addColumn("position", "integer", required)
      .addColumn("data", "text", required)
      .addPrimaryKeyConstraint("experiment_records_key", ["experiment", "kind", "position"]),
    db.schema
      .createTable("experiment_calls")
      .addColumn("key", "integer", serial)
      .addColumn("experiment", "integer", (column) =>
        column.notNull().references("experiments.key").onDelete("cascade"),
      )
      .addColumn("position", "integer", required)
      .addColumn("body", "blob", required)
      .addColumn("head", "text")
      .addColumn("response", "blob"),
    db.schema.createIndex("experiment_calls_by_case").on("experiment_calls").columns(["experiment", "position"]),
  ];
  for (const statement of statements) await statement.execute();
}
