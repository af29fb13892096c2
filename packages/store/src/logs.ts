import type { Conversation } from "@context-lab/core";
import { toConversation } from "./conversations.ts";
import { parseStored } from "./faults.ts";
import type { Db } from "./tables.ts";

/** A place up to which a log has been read. */
export interface LogMark {
  records: number;
  /** Of all the records before it. */
  digest: string;
  /** How many events they gave. */
  events: number;
  /** Whether what still waited for later records was written out here. */
  flushed: boolean;
}

/** What is kept of a log, so that it can be read on, and linked to its relatives. */
export interface LogFacts {
  /** The hash of its first record. */
  opening: string;
  session: string;
  /** For a sub-agent, the session that started it. */
  above: string | null;
  marks: LogMark[];
  /** What its parent's log may call it, the surest first. */
  names: string[];
  /** The event that started the sub-agent of each name. */
  spawns: Record<string, number>;
}

export interface KnownLog extends LogFacts {
  conversation: Conversation;
}

export async function putLog(
  db: Db,
  conversation: number,
  { opening, session, above, marks, names, spawns }: LogFacts,
): Promise<void> {
  const row = { opening, session, above, state: JSON.stringify({ marks, names, spawns }) };
  await db
    .insertInto("logs")
    .values({ conversation, ...row })
    .onConflict((conflict) => conflict.column("conversation").doUpdateSet(row))
    .execute();
}

/** The latest first. */
export async function findLogs(db: Db, column: "opening" | "session" | "above", value: string): Promise<KnownLog[]> {
  const rows = await db
    .selectFrom("logs")
    .innerJoin("conversations", "conversations.key", "logs.conversation")
    .selectAll()
    .where(`logs.${column}`, "=", value)
    .orderBy("conversations.key", "desc")
    .execute();
  return rows.map((row) => ({
    opening: row.opening,
    session: row.session,
    above: row.above,
    ...parseStored(row.state),
    conversation: toConversation(row),
  }));
}
