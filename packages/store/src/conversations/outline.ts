import { kindNumbering, type Outline, type OutlineQuery } from "@context-lab/api";
import type { PartTokens, Usage } from "@context-lab/core";
import { sql } from "kysely";
import { parseStored } from "../faults.ts";
import { countReopenings } from "../requests/request-writes.ts";
import type { Db } from "../tables.ts";

// A conversation can have tens of thousands of turns and requests, and a driver's cost goes by the value. So the columns that
// hold only numbers, JSON and our own words are read as one JSON text for all rows that agree in the other columns.

const TURNS = sql<string>`string_agg('[' || turn || ',' || first_seq || ',' || last_seq || ',"' || status || '",'
  || coalesce(cast(tokens as text), 'null') || ',"' || shape || '",null]', ',')`;

const REQUESTS = sql<string>`string_agg('[' || key || ',"' || id || '",' || turn || ',' || coalesce(cast(round as text), 'null')
  || ',' || up_to || ',' || part_tokens || ',' || coalesce(usage, 'null') || ']', ',')`;
type Listed = [key: number, id: string, turn: number, round: number | null, upTo: number, PartTokens, Usage | null];

const LISTED_OUTCOME = sql<string | null>`case when purpose <> 'round' or status <> 'answered' then outcome end`;
const KIND_COLUMNS = [
  "purpose",
  "attempt",
  "replay_of",
  "fidelity",
  "status",
  "format",
  "model",
  "redacted",
  "stop",
  "stop_detail",
] as const;

async function readTurns(db: Db, conversation: number, skipped: number): Promise<Outline["turns"]> {
  const all = db.selectFrom("turns").where("conversation", "=", conversation);
  const first = await all.select("turn").orderBy("turn").limit(1).offset(skipped).executeTakeFirst();
  if (!first) return [];
  const groups = await all
    .select(["worker", TURNS.as("text")])
    .where("turn", ">=", first.turn)
    .groupBy("worker")
    .execute();
  const turns: Outline["turns"] = [];
  for (const { worker, text } of groups) {
    const rows: Outline["turns"] = parseStored(`[${text}]`);
    for (const row of rows) {
      row[6] = worker;
      turns.push(row);
    }
  }
  return turns.sort((a, b) => a[0] - b[0]);
}

async function readRequests(
  db: Db,
  conversation: number,
  skipped: number,
): Promise<Pick<Outline, "kinds" | "requests">> {
  const all = db.selectFrom("requests").where("conversation", "=", conversation);
  const first = await all.select("key").orderBy("key").limit(1).offset(skipped).executeTakeFirst();
  if (!first) return { kinds: [], requests: [] };
  const groups = await all
    .select([...KIND_COLUMNS, LISTED_OUTCOME.as("listed"), REQUESTS.as("text")])
    .where("key", ">=", first.key)
    .groupBy([...KIND_COLUMNS, "listed"])
    .orderBy(({ fn }) => fn.min("key"))
    .execute();
  const kinds: Outline["kinds"] = [];
  const kindOf = kindNumbering(kinds);
  const keyed: { key: number; row: Outline["requests"][number] }[] = [];
  for (const { text, listed, replay_of: replayOf, stop_detail: stopDetail, redacted, ...rest } of groups) {
    const kind = kindOf({ ...rest, replayOf, ...(stopDetail && { stopDetail }), ...(redacted && { redacted: true }) });
    const rows: Listed[] = parseStored(`[${text}]`);
    for (const [key, id, turn, round, upTo, parts, usage] of rows) {
      const tokens = [parts.front, parts.history, parts.turn, parts.sources, parts.live];
      keyed.push({
        key,
        row: [id, kind, turn, round, upTo, tokens, usage && { ...usage, billing: undefined }, listed],
      });
    }
  }
  return { kinds, requests: keyed.sort((a, b) => a.key - b.key).map(({ row }) => row) };
}

/** Gives what `packOutline` would. */
export async function readOutline(db: Db, key: number, { turns = 0, requests = 0 }: OutlineQuery): Promise<Outline> {
  const reopenings = await countReopenings(db);
  return { copy: key, reopenings, turns: await readTurns(db, key, turns), ...(await readRequests(db, key, requests)) };
}
