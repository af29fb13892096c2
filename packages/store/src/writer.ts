import {
  type AgentFile,
  type BookmarkInput,
  type Conversation,
  countsTurn,
  type Event,
  type EventBody,
  type EventOf,
  type EventType,
  EXTRACT,
  type GitObject,
  indexTurns,
  type LabReport,
  type NewRequest,
  type RequestOutcome,
  type RequestSummary,
  type SavedRequest,
  type Summary,
  type Usage,
  UserError,
} from "@context-lab/core";
import type { Updateable } from "kysely";
import { keepAgent } from "./agents.ts";
import { setBookmark } from "./bookmarks.ts";
import { markChanged } from "./changes.ts";
import type { PutAlike } from "./chunk-memory.ts";
import { type ConversationRow, findConversation, toConversation } from "./conversations.ts";
import { copyTurns } from "./copy.ts";
import type { Queue } from "./database.ts";
import { eventsOfTypes, insertEvents } from "./events.ts";
import { DamagedChunk } from "./faults.ts";
import type { TakenTurn } from "./jobs.ts";
import type { Lease } from "./leases.ts";
import { type LogFacts, putLog } from "./logs.ts";
import { type Mark, putMarks } from "./marks.ts";
import { putObjects } from "./objects.ts";
import type { Owner } from "./owner.ts";
import { QUEUED } from "./owner.ts";
import {
  finishRequest,
  insertRecipes,
  insertRequest,
  interruptRequests,
  type Recipe,
  restoreRequest,
  type StoredBody,
  setRecipeUsage,
} from "./requests.ts";
import { keepSummary } from "./summaries.ts";
import { sweepChunks } from "./sweep.ts";
import type { Db, Tables } from "./tables.ts";
import { keepCounts, type TokenCounts } from "./token-counts.ts";
import { keepTurnTokens, latestTurn, putTurns, type TurnCount } from "./turn-index.ts";
import { verifyConversation } from "./verify.ts";

export type NewEvent = EventBody & { turn: number; at: string };

/** Everything that can be done to one conversation, inside one transaction. It has no way to change an event. */
export class Writer {
  private readonly db: Db;
  private readonly row: ConversationRow;
  private readonly owner: Owner;
  private readonly put: PutAlike;
  private readonly queue: Queue | null;

  constructor(db: Db, put: PutAlike, row: ConversationRow, owner: Owner, queue: Queue | null) {
    this.queue = queue;
    this.put = put;
    this.db = db;
    this.row = { ...row };
    this.owner = owner;
  }

  get conversation(): Conversation {
    return toConversation(this.row);
  }

  get nextSeq(): number {
    return this.row.events + 1;
  }

  private async update(fields: Updateable<Tables["conversations"]>): Promise<void> {
    await this.db.updateTable("conversations").set(fields).where("key", "=", this.row.key).execute();
    Object.assign(this.row, fields);
  }

  rename(title: string): Promise<void> {
    return this.update({ title });
  }

  setParent(parent: Conversation["parent"]): Promise<void> {
    return this.update({ parent: JSON.stringify(parent) });
  }

  putLog(facts: LogFacts): Promise<void> {
    return putLog(this.db, this.row.key, facts);
  }

  /** Ends the last turn of a log, so that one of our own can follow it. False when it has ended already. */
  async closeOpenTurn(at: string): Promise<boolean> {
    const latest = await latestTurn(this.db, this.row.key);
    if (latest?.status !== "open") return false;
    await this.append([{ type: "turn.closed", status: "completed", ending: "recorded", turn: latest.turn, at }]);
    return true;
  }

  setLabReport(report: LabReport): Promise<void> {
    return this.update({ lab: JSON.stringify(report) });
  }

  /** Numbers events from `nextSeq` on. Each belongs to the latest turn or to the one after it. */
  async append(added: readonly NewEvent[]): Promise<Event[]> {
    const events = added.map((event, index): Event => ({ ...event, seq: this.nextSeq + index }));
    const latest = await latestTurn(this.db, this.row.key);
    let turn = latest?.turn ?? 0;
    for (const event of events) {
      if (event.turn !== turn && event.turn !== turn + 1)
        throw new Error(`An event of turn ${event.turn} cannot follow turn ${turn}.`);
      turn = event.turn;
    }
    await insertEvents(this.db, this.row.key, events);
    await putTurns(this.db, this.row.key, indexTurns(events, latest));
    const opened = events.findLast(countsTurn);
    await this.update({ events: this.row.events + events.length, turns: opened?.turn ?? this.row.turns });
    return events;
  }

  /** Fills an empty conversation with another's history, requests and files, up to the end of a turn. */
  async copyFrom(source: string, turn: number): Promise<Event[]> {
    const { key } = await findConversation(this.db, source);
    return this.append(await copyTurns(this.db, key, this.row.key, turn));
  }

  keepSummary(summary: Summary): Promise<void> {
    return keepSummary(this.db, this.row.key, summary);
  }

  /** An extract that the request holds is kept with it. A model's summary was kept when it was written. */
  async saveRequest(lease: Lease, request: NewRequest): Promise<string> {
    const { summary } = request.derivation;
    if (summary?.by === EXTRACT) await this.keepSummary(summary);
    return insertRequest(this.db, this.put, { conversation: this.row.key, fence: lease.fence }, request);
  }

  /** A call that another program made. It needs no lease: the inbox knows whether it is still in flight. */
  addCaptured(request: NewRequest, stored?: StoredBody): Promise<string> {
    return insertRequest(this.db, this.put, { conversation: this.row.key, fence: null, stored }, request);
  }

  restoreRequest(
    summary: RequestSummary,
    saved: SavedRequest | null,
    response: RequestOutcome["response"],
  ): Promise<void> {
    return restoreRequest(this.db, this.put, this.row.key, summary, saved, response);
  }

  /** What `verify` would say of this conversation. Damage to content that it shares with the store is thrown. */
  async problems(): Promise<string[]> {
    const problems: string[] = [];
    await verifyConversation(this.db, this.row, (problem, cause) => {
      if (cause instanceof DamagedChunk) throw cause;
      problems.push(problem);
    });
    return problems;
  }

  setBookmark(request: string, input: BookmarkInput | null): Promise<void> {
    return setBookmark(this.db, this.row.key, request, input);
  }

  putMarks(marks: readonly Mark[]): Promise<void> {
    return putMarks(this.db, this.row.key, marks);
  }

  finishRequest(id: string, outcome: RequestOutcome): Promise<void> {
    return finishRequest(this.db, id, outcome);
  }

  addRecipes(recipes: readonly Recipe[]): Promise<void> {
    return insertRecipes(this.db, this.row.key, recipes);
  }

  /** A log may report a call's usage after its reply. */
  setRecipeUsage(upTo: number, usage: Usage): Promise<void> {
    return setRecipeUsage(this.db, this.row.key, upTo, usage);
  }

  async keepTokens(turns: readonly TurnCount[], texts: TokenCounts): Promise<void> {
    await keepTurnTokens(this.db, this.row.key, turns);
    await keepCounts(this.db, this.row.key, texts);
  }

  putObjects(objects: ReadonlyMap<string, GitObject>): Promise<void> {
    return putObjects(this.db, this.row.key, objects);
  }

  /** Keeps the version of an agent that a turn uses, without making it the present one. */
  keepAgent(agent: AgentFile): Promise<void> {
    return keepAgent(this.db, agent);
  }

  eventsOfTypes<T extends EventType>(types: readonly T[], turn: number): Promise<EventOf<T>[]> {
    return eventsOfTypes(this.db, this.row.key, types, turn);
  }

  async turnIsRunning(): Promise<boolean> {
    const leases = this.db.selectFrom("leases").select("fence");
    return (
      (await leases.where((where) => where.and({ conversation: this.row.key, subject: "turn" })).execute()).length > 0
    );
  }

  private async refuseWhileRunning(remedy: string): Promise<void> {
    if (await this.turnIsRunning())
      throw new UserError("turn-running", `Turn ${this.row.turns} is still running. ${remedy}`);
  }

  /** A conversation runs one turn at a time, and any number of calls beside it. Under an import it is hidden. */
  async acquire(kind: "turn" | "call" | "import"): Promise<Lease> {
    if (kind === "turn") await this.refuseWhileRunning("Send again when it has ended.");
    const fence = await markChanged(this.db, this.row.id);
    const subject = kind === "call" ? `${kind} ${fence}` : kind;
    await this.db
      .insertInto("leases")
      .values({ fence, conversation: this.row.key, subject, owner: JSON.stringify(this.owner), heartbeat: Date.now() })
      .execute();
    return { conversation: this.row.id, fence };
  }

  /** Leaves a turn that has been opened to whichever worker takes it. */
  async queueTurn(lease: Lease, order: unknown): Promise<void> {
    if (!this.queue) throw new Error("This store has no queue.");
    await this.db
      .updateTable("leases")
      .set({ owner: JSON.stringify(QUEUED) })
      .where("fence", "=", lease.fence)
      .execute();
    await this.queue.send(this.db, "turns", { lease, order } satisfies TakenTurn);
  }

  /** Takes a turn back that no worker has taken yet. False when there is none. */
  async unqueueTurn(): Promise<boolean> {
    const waiting = this.db
      .deleteFrom("leases")
      .where((where) => where.and({ conversation: this.row.key, owner: JSON.stringify(QUEUED) }));
    return (await waiting.returning("fence").execute()).length > 0;
  }

  /** A call that is still in flight under the lease becomes `interrupted`. */
  async release({ fence }: Pick<Lease, "fence">): Promise<void> {
    await interruptRequests(this.db, fence);
    await this.db.deleteFrom("leases").where("fence", "=", fence).execute();
  }

  async deleteConversation(): Promise<void> {
    await this.unqueueTurn();
    await this.refuseWhileRunning("Delete the conversation when it has ended.");
    const own = this.db.selectFrom("requests").select("id").where("conversation", "=", this.row.key);
    await this.db.deleteFrom("captures").where("id", "in", own).execute();
    await this.db.deleteFrom("conversations").where("key", "=", this.row.key).execute();
    await sweepChunks(this.db);
  }
}
