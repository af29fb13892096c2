import { excerpt, type Page, partTokensOf, type RequestSummary, type Usage, UserError } from "@context-lab/core";
import type { Insertable, Selectable } from "kysely";
import { damaged, getBytes, hashOf, putBytes } from "./chunks.ts";
import { getProvenance, type Provenance, putProvenance } from "./derivations.ts";
import { newId } from "./ids.ts";
import { type PageQuery, readPage } from "./paging.ts";
import { batches, type Db, type Tables } from "./tables.ts";

const OUTCOME_CHARS = 300;

export type RequestRow = Selectable<Tables["requests"]>;
type Common = Pick<RequestSummary, "round" | "format" | "model" | "at">;

export interface NewRequest extends Common, Provenance, Pick<RequestSummary, "purpose" | "replayOf"> {
  body: Uint8Array;
}

/** A request that was never recorded. Its bytes are made on demand, from the events up to `upTo`. */
export type Recipe = Common & Pick<RequestSummary, "turn" | "upTo" | "partTokens"> & { outcome: string };

export interface RequestOutcome {
  status: Exclude<RequestSummary["status"], "saved">;
  /** The answer, or the reason why there is none. */
  text: string;
  usage: Usage | null;
  response: { status: number; body: Uint8Array } | null;
}

export function toSummary(row: RequestRow, conversation: string): RequestSummary {
  const { id, turn, round, purpose, attempt, fidelity, status, format, model, at, sha256, bytes, outcome } = row;
  return {
    ...{ id, conversation, turn, round, status, sha256, bytes, purpose, attempt, fidelity, format, model, at, outcome },
    replayOf: row.replay_of,
    upTo: row.up_to,
    partTokens: JSON.parse(row.part_tokens),
    usage: JSON.parse(row.usage ?? "null"),
  };
}

export async function insertRequest(db: Db, conversation: number, fence: number, request: NewRequest): Promise<string> {
  const { round, purpose, format, model, at, body, state, derivation } = request;
  const row: Insertable<Tables["requests"]> = {
    ...{ id: newId("r"), conversation, fence, round, purpose, format, model, at },
    turn: state.turn,
    up_to: state.upTo,
    attempt: 1,
    replay_of: request.replayOf,
    fidelity: "exact",
    status: "saved",
    sha256: hashOf(body),
    bytes: body.length,
    part_tokens: JSON.stringify(partTokensOf(derivation.blocks)),
    body: await putBytes(db, body),
    derivation: await putProvenance(db, request),
  };
  await db.insertInto("requests").values(row).execute();
  return row.id;
}

export async function insertRecipes(db: Db, conversation: number, recipes: readonly Recipe[]): Promise<void> {
  for (const batch of batches(recipes)) {
    const rows = batch.map(
      ({ upTo, partTokens, outcome, ...common }): Insertable<Tables["requests"]> => ({
        ...common,
        id: newId("r"),
        conversation,
        up_to: upTo,
        purpose: "round",
        attempt: 1,
        fidelity: "reconstructed",
        status: "answered",
        part_tokens: JSON.stringify(partTokens),
        outcome: excerpt(outcome, OUTCOME_CHARS),
      }),
    );
    await db.insertInto("requests").values(rows).execute();
  }
}

export async function finishRequest(
  db: Db,
  id: string,
  { status, text, usage, response }: RequestOutcome,
): Promise<void> {
  const received = response && {
    response: await putBytes(db, response.body),
    response_sha256: hashOf(response.body),
    response_status: response.status,
  };
  await db
    .updateTable("requests")
    .set({ status, outcome: excerpt(text, OUTCOME_CHARS), usage: usage && JSON.stringify(usage), ...received })
    .where((where) => where.and({ id, status: "saved" }))
    .execute();
}

/** Ends whatever call is still in flight under a lease. */
export async function interruptRequests(db: Db, fence: number): Promise<void> {
  await db
    .updateTable("requests")
    .set({ status: "interrupted" })
    .where("fence", "=", fence)
    .where("status", "=", "saved")
    .execute();
}

export async function findRequest(db: Db, id: string): Promise<{ row: RequestRow; summary: RequestSummary }> {
  const row = await db
    .selectFrom("requests")
    .innerJoin("conversations", "conversations.key", "requests.conversation")
    .selectAll("requests")
    .select("conversations.id as owner")
    .where("requests.id", "=", id)
    .executeTakeFirst();
  if (row) return { row, summary: toSummary(row, row.owner) };
  throw new UserError(
    "not-found",
    `No request has the id ${excerpt(id, 60)}. GET /api/conversations/:id/requests lists them.`,
  );
}

async function checkedBytes(db: Db, list: Buffer, sha256: string | null, what: string): Promise<Buffer> {
  const bytes = await getBytes(db, list);
  if (hashOf(bytes) !== sha256) throw damaged(`${what} does not match its hash`);
  return bytes;
}

export type SavedRequest = Provenance & { body: Uint8Array };

/** Null for a reconstructed request. */
export async function savedRequest(db: Db, row: RequestRow): Promise<SavedRequest | null> {
  if (!row.body || !row.derivation) return null;
  const body = await checkedBytes(db, row.body, row.sha256, `the body of request ${row.id}`);
  return { body, ...(await getProvenance(db, row.derivation)) };
}

/** How the latest round that this runtime made was built. */
export async function latestProvenance(db: Db, conversation: number): Promise<Provenance | null> {
  const rounds = db
    .selectFrom("requests")
    .select("derivation")
    .where((where) => where.and({ conversation, purpose: "round" }));
  const row = await rounds.orderBy("key", "desc").limit(1).executeTakeFirst();
  return row?.derivation ? getProvenance(db, row.derivation) : null;
}

export async function savedResponse(db: Db, row: RequestRow): Promise<Uint8Array | null> {
  return row.response && checkedBytes(db, row.response, row.response_sha256, `the response to request ${row.id}`);
}

export type RequestQuery = PageQuery & { replays?: boolean };

export function listRequests(
  db: Db,
  owner: { key: number; id: string },
  query: RequestQuery,
): Promise<Page<RequestSummary>> {
  const all = db.selectFrom("requests").selectAll().where("conversation", "=", owner.key);
  const wanted = query.replays ? all : all.where("purpose", "!=", "replay");
  return readPage(
    query,
    (after, limit) => wanted.where("key", ">", after).orderBy("key").limit(limit).execute(),
    (row) => row.key,
    (rows) => rows.map((row) => toSummary(row, owner.id)),
  );
}
