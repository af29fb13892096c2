import {
  type AgentFile,
  AMENDMENT_TYPES,
  type Bookmark,
  type BookmarkInput,
  type Conversation,
  type Event,
  type EventOf,
  type EventType,
  type GitObject,
  type History,
  type Outline,
  type OutlineQuery,
  type Page,
  type PageQuery,
  type Provenance,
  type RequestOutcome,
  type RequestSummary,
  type SavedRequest,
  type Summary,
  type TurnEntry,
  UserError,
} from "@context-lab/core";
import { findAgent, saveAgent, savedAgents } from "./agents.ts";
import { listBookmarks } from "./bookmarks.ts";
import { type Changes, changesSince, markChanged } from "./changes.ts";
import { ChunkMemory } from "./chunk-memory.ts";
import { findConversation, insertConversation, listConversations, toConversation } from "./conversations.ts";
import type { Database } from "./database.ts";
import { Desk, ReadingDesk, type Writers } from "./desk.ts";
import { eventsAt, eventsOfTurns, eventsOfTypes, listEvents } from "./events.ts";
import { ExperimentLog } from "./experiment-log.ts";
import { isStoreFault } from "./faults.ts";
import { Inbox } from "./inbox.ts";
import { Jobs } from "./jobs.ts";
import { allLeases, HEARTBEAT_MS, isAbandoned, type Lease, type LeaseRow, renewLeases } from "./leases.ts";
import { getObjects, objectIds, objectSizes } from "./objects.ts";
import { readOutline } from "./outline.ts";
import { type Owner, thisProcess } from "./owner.ts";
import { RequestReader } from "./request-reader.ts";
import {
  findRequest,
  latestRound,
  listRequests,
  provenanceOf,
  type RequestQuery,
  savedRequest,
  savedResponse,
} from "./requests.ts";
import { getSetting, putSetting, type SettingName } from "./settings.ts";
import { findSummaries, listSummaries } from "./summaries.ts";
import type { Db } from "./tables.ts";
import { keptCounts, type TokenCounts } from "./token-counts.ts";
import { listTurns, turnTokens, uncountedTurns } from "./turn-index.ts";
import { verifyContent } from "./verify.ts";
import { Writer } from "./writer.ts";

/** Work inside a write must use only its writer: a call on the store would wait for that same write to end. */
export type Write<T> = (writer: Writer) => Promise<T>;

/** All that is durable. Any number of processes can have one store open. */
export class Store {
  readonly inbox: Inbox;
  readonly experiments: ExperimentLog;
  /** Null unless the store is shared. */
  readonly jobs: Jobs | null;
  private readonly memory = new ChunkMemory();
  private readonly database: Database;
  private readonly owner: Owner = thisProcess();
  private readonly listeners = new Set<() => void>();
  /** The leases whose work is going on in this process. */
  private readonly held = new Set<number>();
  /** Those whose work a fault of the store ended before it could release them. */
  private readonly dropped = new Set<number>();

  constructor(database: Database) {
    this.database = database;
    this.jobs = database.queue && new Jobs(database, database.queue, this.owner);
    this.inbox = new Inbox(database, this.memory, this.owner);
    this.experiments = new ExperimentLog(database, this.memory, this.owner);
  }

  private readIn<T>(conversation: string, read: (db: Db, key: number) => Promise<T>): Promise<T> {
    return this.database.read(async (db) => read(db, (await findConversation(db, conversation)).key));
  }

  getConversation(id: string): Promise<Conversation> {
    return this.database.read(async (db) => toConversation(await findConversation(db, id)));
  }

  listConversations(query: PageQuery = {}): Promise<Page<Conversation>> {
    return this.database.read((db) => listConversations(db, query));
  }

  listEvents(conversation: string, query: PageQuery = {}): Promise<Page<Event>> {
    return this.readIn(conversation, (db, key) => listEvents(db, key, query));
  }

  listTurns(conversation: string, query: PageQuery = {}): Promise<Page<TurnEntry>> {
    return this.readIn(conversation, (db, key) => listTurns(db, key, query));
  }

  listRequests(conversation: string, query: RequestQuery = {}): Promise<Page<RequestSummary>> {
    return this.readIn(conversation, (db, key) => listRequests(db, { key, id: conversation }, query));
  }

  outline(conversation: string, query: OutlineQuery = {}): Promise<Outline> {
    return this.readIn(conversation, (db, key) => readOutline(db, key, conversation, query));
  }

  history(conversation: string): History {
    return {
      turnTokens: (turns) => this.readIn(conversation, (db, key) => turnTokens(db, key, turns)),
      eventsOfTurns: (turns) => this.readIn(conversation, (db, key) => eventsOfTurns(db, key, turns)),
      eventsAt: (seqs) => this.readIn(conversation, (db, key) => eventsAt(db, key, seqs)),
      amendments: () => this.eventsOfTypes(conversation, AMENDMENT_TYPES),
    };
  }

  eventsOfTypes<T extends EventType>(conversation: string, types: readonly T[], turn?: number): Promise<EventOf<T>[]> {
    return this.readIn(conversation, (db, key) => eventsOfTypes(db, key, types, turn));
  }

  /** Objects that the conversation does not have are absent. */
  getObjects(conversation: string, oids: readonly string[]): Promise<Map<string, GitObject>> {
    return this.readIn(conversation, (db, key) => getObjects(db, key, oids));
  }

  objectIds(conversation: string): Promise<string[]> {
    return this.readIn(conversation, objectIds);
  }

  objectSizes(conversation: string, oids: readonly string[]): Promise<Map<string, number>> {
    return this.readIn(conversation, (db, key) => objectSizes(db, key, oids));
  }

  latestProvenance(conversation: string): Promise<Provenance | null> {
    return this.readIn(conversation, async (db, key) => provenanceOf(db, await latestRound(db, key)));
  }

  savedAgents(): Promise<AgentFile[]> {
    return this.database.read(savedAgents);
  }

  findAgent(name: string, version: string): Promise<AgentFile | undefined> {
    return this.database.read((db) => findAgent(db, name, version));
  }

  saveAgent(agent: AgentFile): Promise<void> {
    return this.database.write((db) => saveAgent(db, agent));
  }

  findSummaries(conversation: string, filter: { key: string } | { author: string }, limit = 1): Promise<Summary[]> {
    return this.readIn(conversation, (db, key) => findSummaries(db, key, filter, limit));
  }

  listSummaries(conversation: string, query: PageQuery = {}): Promise<Page<Summary>> {
    return this.readIn(conversation, (db, key) => listSummaries(db, key, query));
  }

  listBookmarks(conversation: string): Promise<Bookmark[]> {
    return this.readIn(conversation, listBookmarks);
  }

  /** Null removes it. */
  setBookmark(request: string, input: BookmarkInput | null): Promise<void> {
    return this.commit(async (db, { open }) =>
      (await open((await findRequest(db, request)).summary.conversation)).setBookmark(request, input),
    );
  }

  getSetting(name: SettingName): Promise<string | null> {
    return this.database.read((db) => getSetting(db, name));
  }

  putSetting(name: SettingName, value: string | null): Promise<void> {
    return this.database.write((db) => putSetting(db, name, value));
  }

  requestReader(): RequestReader {
    return new RequestReader(this.database);
  }

  uncountedTurns(conversation: string): Promise<TurnEntry[]> {
    return this.readIn(conversation, uncountedTurns);
  }

  keptCounts(conversation: string, hashes: readonly string[]): Promise<TokenCounts> {
    return this.readIn(conversation, (db, key) => keptCounts(db, key, hashes));
  }

  /** `saved` is null for a reconstructed request. */
  getRequest(id: string): Promise<{ summary: RequestSummary; saved: SavedRequest | null }> {
    return this.database.read(async (db) => {
      const { row, summary } = await findRequest(db, id);
      return { summary, saved: await savedRequest(db, row) };
    });
  }

  getResponse(id: string): Promise<{ summary: RequestSummary; response: RequestOutcome["response"] }> {
    return this.database.read(async (db) => {
      const { row, summary } = await findRequest(db, id);
      return { summary, response: await savedResponse(db, row) };
    });
  }

  changesSince(cursor: number | null): Promise<Changes> {
    return this.database.read((db) => changesSince(db, cursor));
  }

  /** Calls back after each write by this process. Other processes' writes show only in `changesSince`. */
  onWrite(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  private async commit<T>(work: (db: Db, writers: Writers) => Promise<T>, once = false): Promise<T> {
    const result = await this.memory.during<T>(
      (run) => this.database.write(run, once),
      (db, put) => {
        const open = async (conversation: string): Promise<Writer> => {
          const row = await findConversation(db, conversation);
          await markChanged(db, row.id);
          return new Writer(db, put, row, this.owner, this.database.queue);
        };
        return work(db, { open, create: async (fresh) => open((await insertConversation(db, fresh)).id) });
      },
    );
    for (const listener of this.listeners) listener();
    return result;
  }

  /** Creates and fills conversations: all of them, or none. */
  create<T>(work: (add: Writers["create"]) => Promise<T>): Promise<T> {
    return this.commit((_, { create }) => work(create));
  }

  write<T>(conversation: string, work: Write<T>): Promise<T> {
    return this.commit(async (_, { open }) => work(await open(conversation)));
  }

  writeUnder<T>({ conversation, fence }: Lease, work: Write<T>): Promise<T> {
    return this.commit(async (db, { open }) => {
      const writer = await open(conversation);
      if (await db.selectFrom("leases").select("fence").where("fence", "=", fence).executeTakeFirst())
        return work(writer);
      throw new UserError(
        "lease-lost",
        "This process stalled for so long that its work was marked interrupted. Send it again.",
      );
    });
  }

  readAtDesk<T>(work: (desk: ReadingDesk) => Promise<T>): Promise<T> {
    return this.database.read((db) => work(new ReadingDesk(db)));
  }

  /** One write that may touch any conversation. It is never run twice, so its work may keep state. */
  writeAtDesk<T>(work: (desk: Desk) => Promise<T>): Promise<T> {
    return this.commit((db, writers) => work(new Desk(db, writers)), true);
  }

  /** Keeps a lease alive for as long as `work` runs. If the work fails to release it, it is left to `recover`. */
  async holding<T>({ fence }: Lease, work: () => Promise<T>): Promise<T> {
    const renew = (): Promise<void> => this.database.write((db) => renewLeases(db, [fence], Date.now()));
    // A missed beat needs no handling: the next may get through, and a lost lease fails the holder's next write.
    const heartbeat = setInterval(() => renew().catch(() => undefined), HEARTBEAT_MS).unref();
    this.held.add(fence);
    try {
      return await work();
    } catch (error) {
      if (isStoreFault(error)) this.dropped.add(fence);
      throw error;
    } finally {
      this.held.delete(fence);
      clearInterval(heartbeat);
    }
  }

  /** Marks the turns and calls whose owner is gone as `interrupted`, and returns their conversations. What an
   * import left half done is deleted. */
  async recover(now: number = Date.now()): Promise<string[]> {
    await this.inbox.recover(now);
    await this.jobs?.recover(now);
    const abandoned = async (db: Db): Promise<LeaseRow[]> =>
      (await allLeases(db)).filter(
        (lease) =>
          !this.held.has(lease.fence) && (this.dropped.has(lease.fence) || isAbandoned(lease, this.owner, now)),
      );
    if ((await this.database.read(abandoned)).length === 0) return [];
    return this.commit(async (db, { open }) => {
      const leases = await abandoned(db);
      for (const lease of leases) {
        const writer = await open(lease.id);
        await writer.release(lease);
        if (lease.subject === "import") await writer.deleteConversation();
        if (lease.subject !== "turn") continue;
        const stamp = { turn: writer.conversation.turns, at: new Date(now).toISOString() };
        await writer.append([{ ...stamp, type: "turn.closed", status: "interrupted", ending: "owner-gone" }]);
      }
      return leases.flatMap(({ id, subject }) => (subject === "import" ? [] : [id]));
    });
  }

  async deleteConversation(id: string): Promise<void> {
    await this.recover();
    await this.write(id, (writer) => writer.deleteConversation());
    await this.database.shrink();
  }

  async verify(): Promise<string[]> {
    const damage = await this.database.damage();
    return damage.length > 0 ? damage : this.database.read(verifyContent);
  }

  close(): Promise<void> {
    return this.database.close();
  }
}
