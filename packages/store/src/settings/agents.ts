import type { AgentFile } from "@context-lab/api";
import type { Db } from "../tables.ts";

const COLUMNS = ["name", "version", "yaml"] as const;

/** The present version of each agent that a user has saved. */
export function savedAgents(db: Db): Promise<AgentFile[]> {
  const latest = db
    .selectFrom("agents")
    .select((row) => row.fn.max("key").as("key"))
    .where("saved", "=", 1)
    .groupBy("name");
  return db.selectFrom("agents").select(COLUMNS).where("key", "in", latest).orderBy("name").execute();
}

export function findAgent(db: Db, name: string, version: string): Promise<AgentFile | undefined> {
  return db
    .selectFrom("agents")
    .select(COLUMNS)
    .where((where) => where.and({ name, version }))
    .executeTakeFirst();
}

export async function saveAgent(db: Db, agent: AgentFile): Promise<void> {
  await db
    .insertInto("agents")
    .values({ ...agent, saved: 1 })
    .execute();
}

/** Its versions stay, since turns name them. */
export async function unlistAgent(db: Db, name: string): Promise<void> {
  await db.updateTable("agents").set({ saved: 0 }).where("name", "=", name).execute();
}

export async function keepAgent(db: Db, agent: AgentFile): Promise<void> {
  if (!(await findAgent(db, agent.name, agent.version)))
    await db
      .insertInto("agents")
      .values({ ...agent, saved: 0 })
      .execute();
}
