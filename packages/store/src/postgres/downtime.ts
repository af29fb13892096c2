import { sql } from "kysely";
import type { Db } from "../tables.ts";

/** Nobody can send a heartbeat while the server is down, so silence counts only from when it started. */
export async function excuseDowntime(db: Db): Promise<void> {
  const uptime = sql<number>`(extract(epoch from clock_timestamp() - pg_postmaster_start_time()) * 1000)::bigint`;
  const heartbeat = Date.now() - (await db.selectNoFrom(uptime.as("ms")).executeTakeFirstOrThrow()).ms;
  for (const table of ["leases", "workers"] as const)
    await db.updateTable(table).set({ heartbeat }).where("heartbeat", "<", heartbeat).execute();
  await db
    .updateTable("captures")
    .set({ heartbeat })
    .where("ending", "is", null)
    .where("heartbeat", "<", heartbeat)
    .execute();
}
