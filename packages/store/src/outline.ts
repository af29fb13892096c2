import { type Outline, type OutlineQuery, packOutline, type RequestOutline } from "@context-lab/core";
import { parseStored } from "./faults.ts";
import type { Db } from "./tables.ts";
import { toEntry } from "./turn-index.ts";

/** SQLite takes an offset only after a limit. */
const ALL = Number.MAX_SAFE_INTEGER;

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
    .select([
      "id",
      "turn",
      "round",
      "purpose",
      "attempt",
      "fidelity",
      "status",
      "format",
      "model",
      "usage",
      "redacted",
      "part_tokens",
      "replay_of",
      "up_to",
    ])
    .select((row) =>
      row
        .case()
        .when(row.and({ purpose: "round", status: "answered" }))
        .then(null)
        .else(row.ref("outcome"))
        .end()
        .as("outcome"),
    )
    .where("conversation", "=", key)
    .orderBy("key")
    .limit(ALL)
    .offset(requests)
    .execute();
  const outlines = rows.map((row): RequestOutline => {
    const {
      id,
      turn,
      round,
      purpose,
      attempt,
      fidelity,
      status,
      format,
      model,
      outcome,
      replay_of: replayOf,
      up_to: upTo,
    } = row;
    const [partTokens, usage] = [parseStored(row.part_tokens), row.usage && parseStored(row.usage)];
    return {
      id,
      conversation,
      turn,
      round,
      purpose,
      attempt,
      fidelity,
      status,
      format,
      model,
      outcome,
      replayOf,
      upTo,
      partTokens,
      usage,
      redacted: row.redacted ? true : undefined,
    };
  });
  return packOutline(turnRows.map(toEntry), outlines);
}
