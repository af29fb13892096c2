import type { Page, PageQuery, Summary } from "@context-lab/core";
import { getBytes, putBytes } from "./chunks.ts";
import { parseStored } from "./faults.ts";
import { readPage } from "./paging.ts";
import type { Db } from "./tables.ts";

async function toSummaries(db: Db, rows: readonly { content: Buffer }[]): Promise<Summary[]> {
  const summaries: Summary[] = [];
  for (const { content } of rows) summaries.push(parseStored((await getBytes(db, content)).toString()));
  return summaries;
}

/** The first summary under a key stands. */
export async function keepSummary(db: Db, conversation: number, summary: Summary): Promise<void> {
  const { key, by: author } = summary;
  if (
    await db
      .selectFrom("summaries")
      .select("key")
      .where((where) => where.and({ conversation, key }))
      .executeTakeFirst()
  )
    return;
  await db
    .insertInto("summaries")
    .values({ conversation, key, author, content: await putBytes(db, Buffer.from(JSON.stringify(summary))) })
    .execute();
}

/** The latest first. */
export async function findSummaries(
  db: Db,
  conversation: number,
  filter: { key: string } | { author: string },
  limit: number,
): Promise<Summary[]> {
  const rows = db
    .selectFrom("summaries")
    .select("content")
    .where((where) => where.and({ conversation, ...filter }));
  return toSummaries(db, await rows.orderBy("position", "desc").limit(limit).execute());
}

export function listSummaries(db: Db, conversation: number, query: PageQuery): Promise<Page<Summary>> {
  const rows = db.selectFrom("summaries").select(["position", "content"]).where("conversation", "=", conversation);
  return readPage(
    query,
    (after, limit) => rows.where("position", ">", after).orderBy("position").limit(limit).execute(),
    (row) => row.position,
    (page) => toSummaries(db, page),
  );
}

/** Copies the summaries that cover no turn after `turn`. `requests` gives the copy of each call that was copied. */
export async function copySummaries(
  db: Db,
  from: number,
  to: number,
  turn: number,
  requests: ReadonlyMap<string, string>,
): Promise<void> {
  const rows = await db
    .selectFrom("summaries")
    .select("content")
    .where("conversation", "=", from)
    .orderBy("position")
    .execute();
  for (const summary of await toSummaries(db, rows)) {
    if (summary.turns.every((range) => range.to <= turn))
      await keepSummary(db, to, { ...summary, request: requests.get(summary.request ?? "") ?? null });
  }
}
