import { type Kysely, sql } from "kysely";
import type { Engine } from "../database.ts";

import { owned, required, serial, unique } from "./columns.ts";

/** The database itself refuses to change an event, or to delete one while its conversation stands. */
const GUARDS: Record<Engine, string[]> = {
  sqlite: [
    `create trigger events_never_change before update on events
    begin select raise(abort, 'history only grows'); end`,
    `create trigger events_go_with_their_conversation before delete on events
    when exists (select 1 from conversations where key = old.conversation)
    begin select raise(abort, 'history only grows'); end`,
  ],
  postgres: [
    `create function guard_events() returns trigger language plpgsql set search_path from current as $$ begin
      if tg_op = 'UPDATE' or exists (select 1 from conversations where key = old.conversation) then
        raise exception 'history only grows';
      end if;
      return old;
    end $$`,
    "create trigger history_only_grows before update or delete on events for each row execute function guard_events()",
  ],
};

export async function createHistory<T>(db: Kysely<T>, engine: Engine): Promise<void> {
  const statements = [
    db.schema
      .createTable("counters")
      .addColumn("name", "text", (column) => column.primaryKey())
      .addColumn("value", "bigint", required),
    db.schema
      .createTable("changes")
      .addColumn("conversation", "text", (column) => column.primaryKey())
      .addColumn("cursor", "bigint", required),
    db.schema.createIndex("changes_by_cursor").on("changes").column("cursor"),
    db.schema
      .createTable("chunks")
      .addColumn("id", "integer", serial)
      .addColumn("hash", "blob", unique)
      .addColumn("deflated", "blob", required),
    db.schema
      .createTable("conversations")
      .addColumn("key", "integer", serial)
      .addColumn("id", "text", unique)
      .addColumn("title", "text", required)
      .addColumn("origin", "text", required)
      .addColumn("created_at", "text", required)
      .addColumn("turns", "integer", required)
      .addColumn("events", "integer", required)
      .addColumn("parent", "text")
      .addColumn("lab", "text"),
    db.schema
      .createTable("events")
      .addColumn("conversation", "integer", owned)
      .addColumn("seq", "integer", required)
      .addColumn("turn", "integer", required)
      .addColumn("type", "text", required)
      .addColumn("at", "text", required)
      .addColumn("data", "text", required)
      .addColumn("parts", "blob")
      .addColumn("hash", "blob", required)
      .addPrimaryKeyConstraint("events_key", ["conversation", "seq"]),
    db.schema.createIndex("events_by_turn").on("events").columns(["conversation", "turn"]),
    db.schema.createIndex("events_by_type").on("events").columns(["conversation", "type"]),
    db.schema
      .createTable("turns")
      .addColumn("conversation", "integer", owned)
      .addColumn("turn", "integer", required)
      .addColumn("first_seq", "integer", required)
      .addColumn("last_seq", "integer", required)
      .addColumn("status", "text", required)
      .addColumn("tokens", "integer")
      .addColumn("shape", "text", required)
      .addPrimaryKeyConstraint("turns_key", ["conversation", "turn"]),
    db.schema
      .createIndex("turns_uncounted")
      .on("turns")
      .columns(["conversation", "tokens"])
      .where("tokens", "is", null),
    db.schema
      .createTable("requests")
      .addColumn("key", "integer", serial)
      .addColumn("id", "text", unique)
      .addColumn("conversation", "integer", owned)
      .addColumn("turn", "integer", required)
      .addColumn("round", "integer")
      .addColumn("purpose", "text", required)
      .addColumn("attempt", "integer", required)
      .addColumn("replay_of", "text")
      .addColumn("fidelity", "text", required)
      .addColumn("status", "text", required)
      .addColumn("format", "text", required)
      .addColumn("model", "text", required)
      .addColumn("at", "text", required)
      .addColumn("up_to", "integer", required)
      .addColumn("sha256", "text")
      .addColumn("bytes", "integer")
      .addColumn("part_tokens", "text", required)
      .addColumn("outcome", "text")
      .addColumn("usage", "text")
      .addColumn("fence", "bigint")
      .addColumn("body", "blob")
      .addColumn("derivation", "blob")
      .addColumn("response", "blob")
      .addColumn("response_sha256", "text")
      .addColumn("response_status", "integer"),
    db.schema.createIndex("requests_in_order").on("requests").columns(["conversation", "key"]),
    db.schema
      .createIndex("requests_in_flight")
      .on("requests")
      .columns(["fence", "status"])
      .where("status", "=", "saved"),
    db.schema
      .createTable("leases")
      .addColumn("fence", "bigint", (column) => column.primaryKey())
      .addColumn("conversation", "integer", owned)
      .addColumn("subject", "text", required)
      .addColumn("owner", "text", required)
      .addColumn("heartbeat", "bigint", required)
      .addUniqueConstraint("one_holder", ["conversation", "subject"]),
    db.schema
      .createTable("token_counts")
      .addColumn("conversation", "integer", owned)
      .addColumn("hash", "blob", required)
      .addColumn("tokens", "integer", required)
      .addPrimaryKeyConstraint("token_counts_key", ["conversation", "hash"]),
  ];
  for (const statement of statements) await statement.execute();

  await sql`insert into counters (name, value) values ('schema', 0), ('cursor', 0)`.execute(db);
  for (const guard of GUARDS[engine]) await sql.raw(guard).execute(db);
}
