import type { AgentFile, BookmarkInput, Outline, OutlineQuery } from "@context-lab/api";
import {
  AMENDMENT_TYPES,
  type Conversation,
  type EventOf,
  type EventType,
  type History,
  type Page,
  type PageQuery,
  type Provenance,
  type RequestOutcome,
  type RequestSummary,
  type SavedRequest,
  sureFamilyOf,
  UserError,
} from "@context-lab/core";
import { Inbox } from "./capture/inbox.ts";
import { ReadTx, type Writers, WriteTx } from "./capture/transactions.ts";
import { changesSince, moveCursor } from "./changes.ts";
import { ChunkMemory } from "./chunks/chunk-memory.ts";
import { countSweeps, sweepChunks } from "./chunks/holders.ts";
import { listBookmarks } from "./conversations/bookmarks.ts";
import {
  copiesOf,
  findConversation,
  listConversations,
  subAgentsOf,
  toConversation,
} from "./conversations/conversations.ts";
import { eventsInRanges } from "./conversations/event-ranges.ts";
import { eventsAt, eventsOfTurns, eventsOfTypes, eventTypes, listEvents } from "./conversations/events.ts";
import { getObjects, objectIds, objectSizes } from "./conversations/objects.ts";
import { readOutline } from "./conversations/outline.ts";
import { SeenRows } from "./conversations/seen-rows.ts";
import { findSummaries, listSummaries } from "./conversations/summaries.ts";
import { listTurns, turnTokens, uncountedTurns } from "./conversations/turn-index.ts";
import { type Database, type Rewriting, SHARED, type WriteOptions } from "./database.ts";
import { DerivedStore } from "./derived/derived-store.ts";
import { ExperimentLog } from "./experiments/experiment-log.ts";
import { isStoreFault } from "./faults.ts";
import { problemsOf, verifyContent } from "./integrity/verify.ts";
import { listRequestHeads } from "./requests/request-heads.ts";
import { RequestReader } from "./requests/request-reader.ts";
import { countReopenings } from "./requests/request-writes.ts";
import {
  findRequest,
  latestRound,
  listRequests,
  provenanceOf,
  type RequestQuery,
  savedRequest,
  savedResponse,
} from "./requests/requests.ts";
import { findAgent, saveAgent, savedAgents, unlistAgent } from "./settings/agents.ts";
import { getSetting, putSetting, type SettingName } from "./settings/settings.ts";
import { Spool } from "./spool/spool.ts";
import type { Db } from "./tables.ts";
import { keptCounts } from "./tokens/token-counts.ts";
import { HiddenWrite, type HiddenWriteOptions, type HiddenWriteParts, type Step } from "./work/hidden-write.ts";
import { Jobs } from "./work/jobs.ts";
import { endLeases, LeaseKeeper } from "./work/lease-keeper.ts";
import type { Lease, LeaseRow } from "./work/leases.ts";
import { LockWaits } from "./work/lock-waits.ts";
import { type Owner, type Seat, thisProcess } from "./work/owner.ts";
import { Writer } from "./writer.ts";

/** Work inside a write must use only its writer: a call on the store would wait for that same write to end. */
export type Write<T> = (writer: Writer) => Promise<T>;

/** All that is durable. Any number of processes can have one store open. */
export class Store {
  readonly inbox: Inbox;
  readonly spool: Spool;
  readonly experiments: ExperimentLog;
  readonly derived: DerivedStore;
  /** Null unless the store is shared. */
  readonly jobs: Jobs | null;
  private readonly memory = new ChunkMemory();
  private readonly database: Database;
  private readonly owner: Owner;
  private readonly leases: LeaseKeeper;
  private readonly lockWaits = new LockWaits();
  private readonly listeners = new Set<() => void>();
  private readonly deleteListeners: (() => void)[] = [];
  private noticedDeletes = 0;

  constructor(opened: Database, spoolFolder: string | null = null, seat?: Seat) {
    const database = this.lockWaits.watch(opened);
    this.database = database;
    this.owner = { ...thisProcess(), seat };
    this.leases = new LeaseKeeper(database, this.owner);
    this.jobs = database.queue && new Jobs(database, database.queue, this.owner);
    this.inbox = new Inbox(database, this.memory, this.owner);
    this.spool = new Spool(spoolFolder, database, this.inbox, this.owner);
    this.derived = new DerivedStore(database);
    this.experiments = new ExperimentLog(database, this.memory, this.owner);
  }

  private readIn<T>(conversation: string, read: (db: Db, key: number) => Promise<T>): Promise<T> {
    return this.database.read(async (db) => read(db, (await findConversation(db, conversation)).key));
  }

  /** Makes a method of a query on the whole store. */
  private reading<A extends unknown[], T>(query: (db: Db, ...rest: A) => Promise<T>): (...rest: A) => Promise<T> {
    return (...rest) => this.database.read((db) => query(db, ...rest));
  }

  /** Makes a method of a query on one conversation. The method takes the conversation's id, where the query takes its key. */
  private readingIn<A extends unknown[], T>(
    query: (db: Db, key: number, ...rest: A) => Promise<T>,
  ): (conversation: string, ...rest: A) => Promise<T> {
    return (conversation, ...rest) => this.readIn(conversation, (db, key) => query(db, key, ...rest));
  }

  readonly listConversations = this.reading(listConversations);
  readonly subAgentsOf = this.reading(subAgentsOf);
  readonly changesSince = this.reading(changesSince);
  readonly copiesOf = this.reading(copiesOf);
  readonly countReopenings = this.reading(countReopenings);
  readonly eventsInRanges = this.reading(eventsInRanges);
  readonly savedAgents = this.reading(savedAgents);
  readonly findAgent = this.reading(findAgent);
  readonly getSetting = this.reading(getSetting);

  readonly listTurns = this.readingIn(listTurns);
  readonly listEvents = this.readingIn(listEvents);
  readonly listBookmarks = this.readingIn(listBookmarks);
  readonly listSummaries = this.readingIn(listSummaries);
  readonly findSummaries = this.readingIn(findSummaries);
  readonly getObjects = this.readingIn(getObjects);
  readonly objectIds = this.readingIn(objectIds);
  readonly objectSizes = this.readingIn(objectSizes);
  readonly uncountedTurns = this.readingIn(uncountedTurns);
  readonly keptCounts = this.readingIn(keptCounts);

  getConversation(id: string): Promise<Conversation> {
    return this.database.read(async (db) => toConversation(await findConversation(db, id)));
  }

  listRequests(conversation: string, query: RequestQuery = {}): Promise<Page<RequestSummary>> {
    return this.readIn(conversation, (db, key) => listRequests(db, { key, id: conversation }, query));
  }

  listRequestHeads(conversation: string, query: PageQuery): ReturnType<typeof listRequestHeads> {
    return this.readIn(conversation, (db, key) => listRequestHeads(db, { key, id: conversation }, query));
  }

  outline(conversation: string, query: OutlineQuery = {}): Promise<Outline> {
    return this.readIn(conversation, (db, key) => readOutline(db, key, query));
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

  eventTypes(conversation: string): Promise<string[]> {
    return this.readIn(conversation, eventTypes);
  }

  latestProvenance(conversation: string): Promise<Provenance | null> {
    return this.readIn(conversation, async (db, key) => provenanceOf(db, await latestRound(db, key)));
  }

  /** Null removes it. */
  setBookmark(request: string, input: BookmarkInput | null): Promise<void> {
    return this.commit(
      async (db, { open }) =>
        (await open((await findRequest(db, request)).summary.conversation)).setBookmark(request, input),
      SHARED,
    );
  }

  saveAgent(agent: AgentFile): Promise<void> {
    return this.database.write((db) => saveAgent(db, agent));
  }

  unlistAgent(name: string): Promise<void> {
    return this.database.write((db) => unlistAgent(db, name));
  }

  putSetting(name: SettingName, value: string | null): Promise<void> {
    return this.database.write((db) => putSetting(db, name, value));
  }

  requestReader(): RequestReader {
    return new RequestReader(this.database);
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

  /** Calls back after each write by this process. Other processes' writes show only in `changesSince`. */
  onWrite(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Tells the listeners of `onWrite`. A server does so for the writes of its other threads and its jobs. */
  noticeWrite(): void {
    for (const listener of this.listeners) listener();
  }

  /** How long the oldest write that has not begun has been waiting. */
  lockWaitMs(): number {
    return this.lockWaits.longestMs();
  }

  /** Makes the writes that are now waiting for another process's lock fail. */
  endLockWaits(): Promise<void> {
    return this.database.endLockWaits();
  }

  /** Calls back when this process learns that any process has deleted something. */
  onDelete(listener: () => void): void {
    this.deleteListeners.push(listener);
  }

  /** Tells the listeners of `onDelete` if something was deleted since the last look. */
  async noticeDeletes(): Promise<void> {
    const deletes = await this.database.read(countSweeps);
    if (deletes === this.noticedDeletes) return;
    this.spool.dropSpares();
    this.noticedDeletes = deletes;
    for (const listener of this.deleteListeners) listener();
  }

  private async commit<T>(
    work: (db: Db, writers: Writers, rows: SeenRows) => Promise<T>,
    options: WriteOptions = {},
  ): Promise<T> {
    const { database, owner } = this;
    const changed = new Set<string>();
    const result = await this.memory.during<T>(
      (run) => database.write(run, { ...options, changed }),
      (db, chunks) => {
        changed.clear();
        const rows = new SeenRows(db);
        const open = async (conversation: string): Promise<Writer> => {
          const row = await rows.lock(conversation, database.engine);
          changed.add(row.id);
          // The cursor orders lookup keys, and one write of an import stitches many calls.
          if (!options.shared) await moveCursor(db);
          return new Writer({ db, chunks, rows, owner, database }, row);
        };
        return work(db, { open, create: async (fresh) => open((await rows.insert(fresh)).id) }, rows);
      },
    );
    this.noticeWrite();
    return result;
  }

  /** Creates and fills conversations: all of them, or none. */
  create<T>(work: (add: Writers["create"]) => Promise<T>): Promise<T> {
    return this.commit((_, { create }) => work(create), SHARED);
  }

  write<T>(conversation: string, work: Write<T>): Promise<T> {
    return this.commit(async (_, { open }) => work(await open(conversation)), SHARED);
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
    }, SHARED);
  }

  readTransaction<T>(work: (tx: ReadTx) => Promise<T>): Promise<T> {
    return this.database.read((db) => work(new ReadTx(db)));
  }

  /** One write that may touch any conversation, and so runs alone unless told otherwise. It is never run twice, so its work may keep state. */
  transaction<T>(work: (tx: WriteTx) => Promise<T>, options: WriteOptions = {}): Promise<T> {
    return this.commit((db, writers, rows) => work(new WriteTx(db, rows, writers)), { ...options, once: true });
  }

  /** Creates and fills conversations in many short writes: all of them, or none. */
  createInSteps(steps: Iterable<Step>, options: HiddenWriteOptions = {}): Promise<void> {
    const { activeLeases, droppedLeases } = this.leases;
    const transact: HiddenWriteParts["transact"] = (wrap, work) =>
      this.commit((db, writers, rows) => work(new WriteTx(db, rows, wrap(writers)), db), { once: true });
    return new HiddenWrite({ transact, activeLeases, droppedLeases }).run(steps, options);
  }

  /** Keeps a lease alive for as long as `work` runs. If the work fails to release it, it is left to `recover`. */
  holding<T>(lease: Lease, work: () => Promise<T>): Promise<T> {
    return this.leases.holding(lease, work);
  }

  /** Marks the turns and calls whose owner is gone as `interrupted`, and returns their conversations. What an
   * import left half done is deleted, and what a delete left in the file is erased. */
  async recover(now: number = Date.now()): Promise<string[]> {
    const interrupted = await this.endAbandonedWork(now);
    await this.noticeDeletes();
    await this.finishErasing("if-short");
    return interrupted;
  }

  async finishErasing(rewriting: Rewriting): Promise<void> {
    // A full disk must not keep the store from being read, and the erasing is tried again by itself.
    await this.database.erase(rewriting).catch((error: unknown) => {
      if (!isStoreFault(error)) throw error;
    });
  }

  /** The quick part of `recover`, which leaves imports and erasing alone. */
  async recoverTurns(): Promise<string[]> {
    await this.noticeDeletes();
    return this.endAbandonedWork(Date.now(), false);
  }

  private async endAbandonedWork(now: number, withImports: boolean = true): Promise<string[]> {
    await this.spool.recover(now);
    await this.jobs?.recover(now);
    const abandoned = (db: Db): Promise<LeaseRow[]> => this.leases.abandoned(db, now, withImports);
    if ((await this.database.read(abandoned)).length === 0) return [];
    return this.commit(async (db, writers) => endLeases(writers, await abandoned(db), now));
  }

  /** Deletes a conversation with all that is surely below it, or none of them. Returns their ids. */
  async deleteConversation(id: string): Promise<string[]> {
    await this.endAbandonedWork(Date.now());
    const deleted = await this.commit(async (db, { open }) => {
      const { below, guessed: released } = sureFamilyOf(id, await subAgentsOf(db, id));
      for (const child of released) await (await open(child.id)).setParent(null);
      const family = [id, ...below.map((child) => child.id)];
      for (const member of family) await (await open(member)).deleteRows();
      await sweepChunks(db);
      return family;
    });
    await this.spool.dropFinished();
    await this.noticeDeletes();
    await this.database.erase("if-short").catch((error: unknown) => {
      if (!(error instanceof UserError)) throw error;
      throw new UserError(error.code, `The conversation is deleted, but its text is not yet erased. ${error.message}`);
    });
    return deleted;
  }

  /** Rejects within about two seconds, with the cause, if the database cannot be read. */
  probe(): Promise<void> {
    return this.database.probe();
  }

  /** What `verify` would say of one conversation. Damage to content that it shares with the store is thrown. */
  problemsOf(conversation: string): Promise<string[]> {
    return this.database.read(async (db) => problemsOf(db, await findConversation(db, conversation)));
  }

  async verify(): Promise<string[]> {
    const damage = await this.database.damage();
    return damage.length > 0 ? damage : [...(await this.database.read(verifyContent)), ...this.spool.problems()];
  }

  close(): Promise<void> {
    return this.database.close();
  }
}
