import { type Outline, type OutlineQuery, packOutline, type RequestOutline } from "@context-lab/api";
import { sql } from "kysely";
import { parseStored } from "../faults.ts";
import type { Db } from "../tables.ts";
import { toEntry } from "./turn-index.ts";

/** SQLite takes an offset only after a limit. */
const ALL = Number.MAX_SAFE_INTEGER;

/** The columns that hold only numbers, JSON and our own words, as one JSON text. A driver's cost goes by the value. */
const FACTS = sql<string>`'{"turn":' || turn || ',"round":' || coalesce(cast(round as text), 'null')
  || ',"attempt":' || attempt || ',"upTo":' || up_to || ',"purpose":"' || purpose || '","fidelity":"' || fidelity
  || '","status":"' || status || '","format":"' || format || '","partTokens":' || part_tokens
  || ',"stop":' || coalesce('"' || stop || '"', 'null')
  || ',"usage":' || coalesce(usage, 'null') || case when redacted is null then '}' else ',"redacted":true}' end`;
const LISTED_OUTCOME = sql<string | null>`case when purpose <> 'round' or status <> 'answered' then outcome end`;

export async function readOutline(
  db: Db,
  key: number,
  conversation: string,
  { turns = 0, requests = 0 }: OutlineQuery,
): Promise<Outline> {
  const turnRows = await db
    .selectFrom("turns")
    .selectAll()
    .where("conversation", "=", key)
    .orderBy("turn")
    .limit(ALL)
    .offset(turns)
    .execute();
  const rows = await db
    .selectFrom("requests")
    .select(["id", "model", "replay_of", "stop_detail", FACTS.as("facts"), LISTED_OUTCOME.as("outcome")])
    .where("conversation", "=", key)
    .orderBy("key")
    .limit(ALL)
    .offset(requests)
    .execute();
  const outlines = rows.map(
    ({ id, model, replay_of: replayOf, stop_detail: stopDetail, facts, outcome }): RequestOutline =>
      Object.assign(parseStored(facts), { id, conversation, model, replayOf, outcome }, stopDetail && { stopDetail }),
  );
  return packOutline(key, turnRows.map(toEntry), outlines);
}
