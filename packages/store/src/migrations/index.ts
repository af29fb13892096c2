import { UserError } from "@context-lab/core";
import type { Db } from "../tables.ts";
import { createHistory } from "./001-history.ts";
import { createWorkspace } from "./002-workspace.ts";
import { createCapture } from "./003-capture.ts";
import { createSettings } from "./004-settings.ts";
import { createRecall } from "./005-recall.ts";
import { createShare } from "./006-share.ts";
import { createLogs } from "./007-logs.ts";

/** Append only: a released migration never changes. */
const MIGRATIONS: ((db: Db) => Promise<void>)[] = [
  createHistory,
  createWorkspace,
  createCapture,
  createSettings,
  createRecall,
  createShare,
  createLogs,
];

/** How many migrations a store still needs. One from a newer version, or another program's database, is refused. */
export async function pendingMigrations(db: Db, place: string): Promise<number> {
  const tables = await db.introspection.getTables();
  if (tables.length === 0) return MIGRATIONS.length;
  if (!tables.some(({ name }) => name === "counters")) {
    throw new UserError(
      "store-unavailable",
      `${place} is a database of some other program. Choose another --data folder.`,
    );
  }
  const { value } = await db
    .selectFrom("counters")
    .select("value")
    .where("name", "=", "schema")
    .executeTakeFirstOrThrow();
  if (value > MIGRATIONS.length) {
    throw new UserError(
      "store-unavailable",
      `${place} was written by a newer Context Lab (store version ${value}; this one reads up to ${MIGRATIONS.length}). It was left untouched. Upgrade, or choose another --data folder.`,
    );
  }
  return MIGRATIONS.length - value;
}

/** Runs inside one write transaction, so that processes which start together migrate once. */
export async function migrate(db: Db, place: string): Promise<void> {
  const pending = await pendingMigrations(db, place);
  for (const migration of MIGRATIONS.slice(MIGRATIONS.length - pending)) await migration(db);
  await db.updateTable("counters").set({ value: MIGRATIONS.length }).where("name", "=", "schema").execute();
}
