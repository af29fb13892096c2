import { CompiledQuery } from "kysely";
import type pg from "pg";
import PgBoss from "pg-boss";
import type { Queue, QueueName } from "../database.ts";
import type { Db } from "../tables.ts";
import type { Transactions } from "./transactions.ts";

const QUEUES: readonly QueueName[] = ["turns", "batches"];
/** Whoever takes a job decides when to give up, so the queue itself never does. */
const RETRY_LIMIT = 1_000_000;

function within(db: Db): { db: PgBoss.Db } {
  return { db: { executeSql: (text, values) => db.executeQuery(CompiledQuery.raw(text, values)) } };
}

/**
 * pg-boss, inside our own transactions. A job is taken in the same write that records its worker, and a worker's heartbeat
 * says when it is lost, so pg-boss needs no expiry and no timer.
 */
export async function openQueue(pool: pg.Pool, schema: string, transactions: Transactions): Promise<Queue> {
  const boss = new PgBoss({
    db: { executeSql: (text, values) => pool.query(text, values) },
    schema,
    supervise: false,
    schedule: false,
  });
  await boss.start();
  for (const name of QUEUES)
    if (!(await boss.getQueue(name))) await boss.createQueue(name, { name, retryLimit: RETRY_LIMIT });
  return {
    // After a failure it waits for the server as any read does, and leaves the answer to the write that follows.
    hasWaiting: (name) =>
      boss.getQueueSize(name).then(
        (size) => size > 0,
        () => transactions.read(async () => true),
      ),
    // As a string, since jsonb would refuse a NUL.
    send: async (db, name, data) => void (await boss.send(name, { json: JSON.stringify(data) }, within(db))),
    async take(db, name) {
      const [job] = await boss.fetch<{ json: string }>(name, { ...within(db), includeMetadata: true });
      return job && { id: job.id, data: JSON.parse(job.data.json), retries: job.retryCount };
    },
    finish: async (db, name, id) => void (await boss.deleteJob(name, id, within(db))),
    giveBack: async (db, name, id) => void (await boss.fail(name, id, {}, within(db))),
  };
}
