import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { UserError } from "@context-lab/core";
import { cutOff } from "../capture/call.ts";
import { withoutReply } from "../capture/endings.ts";
import type { Inbox } from "../capture/inbox.ts";
import type { Horizon } from "../capture/lanes.ts";
import { type Database, SHARED } from "../database.ts";
import { explainDiskFault } from "../faults.ts";
import { HEARTBEAT_MS } from "../work/leases.ts";
import type { Owner } from "../work/owner.ts";
import { CallReader } from "./call-reader.ts";
import { type CallFile, callsInOrder, listRelays, type RelayFolder, removeRelay, syncFolder } from "./layout.ts";
import { dropReceipts, receiptsOf } from "./receipts.ts";
import { clearSpare } from "./spares.ts";

/** A running relay's receipts are dropped this many at a time, since that takes a sync and a write. */
const SPENT_RECEIPTS = 64;
const LONG_ASK_MS = 250;

/** How far the store has got with the calls in a spool. */
interface Progress {
  /** The relay of each file that has a receipt, by the file's name. */
  taken: Map<string, string>;
  /** The heartbeat of each call that has no ending. */
  open: Map<string, number>;
  /** The calls of whose files the store needs nothing more: it has their replies, or they have been deleted. */
  finished: Set<string>;
}

function isDamage(error: unknown): boolean {
  return error instanceof UserError && error.code === "store-damaged";
}

/** The store's side of the spool: it moves the calls of every relay that shares this data folder into the inbox. */
export class Spool {
  /** Null for a shared store that was opened without a data folder. */
  private readonly folder: string | null;
  private readonly database: Database;
  private readonly inbox: Inbox;
  private readonly owner: Owner;
  /** The calls in flight that the inbox has, by the name of their file. */
  private readers = new Map<string, CallReader>();
  /** The calls that a damaged store has refused. They stay in the spool, and must not keep later calls waiting. */
  private readonly refused = new Set<string>();
  private latest: Promise<unknown> = Promise.resolve();
  private queued: Promise<void> | null = null;

  constructor(folder: string | null, database: Database, inbox: Inbox, owner: Owner) {
    this.folder = folder;
    this.database = database;
    this.inbox = inbox;
    this.owner = owner;
  }

  /** In the order in which they came. */
  calls(): CallFile[] {
    return callsInOrder(this.relays());
  }

  /** When this resolves, the inbox has had every request and every ending that was in the spool. */
  take(): Promise<void> {
    this.queued ??= this.inTurn(() => {
      this.queued = null;
      return this.takeFrom(this.relaysToTake(Date.now()), Date.now());
    });
    return this.queued;
  }

  /** From now on, any other process of a shared store can have this spool taken. */
  async share(): Promise<void> {
    await this.database.recorders?.join(() => this.take());
  }

  /**
   * Follows `take`, and does the same for the spools of a shared store's other recorders. The horizon takes in every call that
   * any of them had, and the inbox has every call that was made before it. Null when the inbox is empty.
   */
  async gather(): Promise<Horizon | null> {
    const hasOthers = await this.askOthers();
    const first = await this.inbox.horizon();
    if (!first || !hasOthers) return first;
    // One spool may have been taken later than another, and have brought a call whose forerunner lies in that other spool.
    await Promise.all([this.take(), this.askOthers()]);
    const second = await this.inbox.horizon();
    return second && { key: second.key, madeAt: first.madeAt };
  }

  /** Takes what relays that have ended left behind, and ends the inbox's calls whose relay has gone with its spool. */
  async recover(now: number): Promise<void> {
    const ended = (): RelayFolder[] => this.relaysToTake(now).filter(({ hasEnded }) => hasEnded);
    if (ended().length > 0)
      await this.inTurn(() => this.takeFrom(ended(), now)).catch((error: unknown) => {
        // A damaged store must still open, so that what is whole in it can be exported.
        if (!isDamage(error)) throw error;
      });
    await this.inbox.recover(now, new Set(this.calls().map(({ id }) => id)));
  }

  /** Removes the files of the calls that the inbox has taken and no longer waits for, such as those of a deleted conversation. */
  async dropFinished(): Promise<void> {
    const relays = this.relays();
    const { finished } = await this.progressOf(relays);
    for (const { id, path } of callsInOrder(relays)) if (finished.has(id)) rmSync(path, { force: true });
  }

  /** Follows every delete. A spare does not say whose body it holds, so all of them go. */
  dropSpares(): void {
    for (const path of this.relays().flatMap(({ spares }) => spares)) clearSpare(path);
  }

  /** A torn end is what a kill leaves, and is no problem. */
  problems(): string[] {
    return this.calls().flatMap(({ id, path }) => {
      const reader = new CallReader(path);
      reader.readOn();
      return reader.isDamaged ? [`captured call ${id}: its file in the spool fails its checksum (${path})`] : [];
    });
  }

  /** The others may be waiting for a lock. An empty write then waits for it too, by which this process's readers know to give up. */
  private async askOthers(): Promise<boolean> {
    const { recorders, write } = this.database;
    if (!recorders) return false;
    const look = setTimeout(() => write(async () => undefined, SHARED).catch(() => undefined), LONG_ASK_MS);
    return recorders.askOthers().finally(() => clearTimeout(look));
  }

  private relays(now: number = Date.now()): RelayFolder[] {
    return this.folder === null ? [] : listRelays(this.folder, this.owner, now);
  }

  /** The spares of relays that have ended are cleared first, since one of them may prove to be a call. */
  private relaysToTake(now: number): RelayFolder[] {
    const relays = this.relays(now);
    const left = relays.flatMap(({ hasEnded, spares }) => (hasEnded ? spares : []));
    for (const path of left) clearSpare(path);
    return left.length > 0 ? this.relays(now) : relays;
  }

  private inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.latest.then(work).catch((error: unknown) => Promise.reject(explainDiskFault(error)));
    this.latest = done.catch(() => undefined);
    return done;
  }

  private async progressOf(relays: readonly RelayFolder[]): Promise<Progress> {
    if (relays.length === 0) return { taken: new Map(), open: new Map(), finished: new Set() };
    const names = relays.map(({ name }) => name);
    return this.database.read(async (db) => {
      const taken = new Map((await receiptsOf(db, names)).map(({ file, relay }) => [file, relay]));
      const rows = await db.selectFrom("captures").select(["id", "heartbeat"]).where("ending", "is", null).execute();
      const open = new Map(rows.map(({ id, heartbeat }) => [id, heartbeat]));
      const ended = callsInOrder(relays).flatMap(({ id, name }) => (taken.has(name) && !open.has(id) ? [id] : []));
      const givenUp = new Set(await withoutReply(db, ended));
      return { taken, open, finished: new Set(ended.filter((id) => !givenUp.has(id))) };
    });
  }

  private async takeFrom(relays: readonly RelayFolder[], now: number): Promise<void> {
    const { taken, open, finished } = await this.progressOf(relays);
    const earlier = this.readers;
    this.readers = new Map();
    const silent: string[] = [];
    for (const call of callsInOrder(relays)) {
      const heartbeat = open.get(call.id);
      if (this.refused.has(call.name)) continue;
      if (finished.has(call.id)) rmSync(call.path, { force: true });
      else await this.takeCall(call, taken.has(call.name), earlier.get(call.name), now);
      if (this.readers.has(call.name) && now - (heartbeat ?? now) > HEARTBEAT_MS) silent.push(call.id);
    }
    // Only a shared store has processes that cannot see this spool, and so cannot tell that its relays are running.
    if (silent.length > 0 && this.database.engine === "postgres") await this.inbox.keepOpen(silent);
    for (const relay of relays) {
      const receipts = [...taken].flatMap(([file, name]) => (name === relay.name ? [file] : []));
      await this.tidy(relay, receipts);
    }
  }

  private async takeCall(call: CallFile, isTaken: boolean, known: CallReader | undefined, now: number): Promise<void> {
    const reader = isTaken && known ? known : new CallReader(call.path);
    const body = reader.readOn();
    if (!isTaken && !body) {
      // A request that is not whole was never sent. One that is damaged stays for `verify` to find.
      if (call.isLeft && !reader.isDamaged) rmSync(call.path, { force: true });
      return;
    }
    const ending = reader.ending ?? (call.isLeft ? cutOff(now, reader.response()) : null);
    try {
      if (!isTaken && body && reader.request)
        await this.inbox.save(reader.request.facts, body, { file: call, owner: reader.request.owner, ending });
      else if (ending)
        await this.inbox.end(call.id, ending, reader.request ? { ...reader.request, madeAt: call.madeAt } : undefined);
    } catch (error) {
      if (isDamage(error)) this.refused.add(call.name);
      throw error;
    }
    if (ending) rmSync(call.path, { force: true });
    else this.readers.set(call.name, reader);
    if (ending || !isTaken) await yieldToEventLoop();
  }

  /** Drops the receipts whose files have gone, and the folder of a relay that has ended. */
  private async tidy(relay: RelayFolder, receipts: readonly string[]): Promise<void> {
    if (!relay.hasEnded && receipts.length - relay.calls.length < SPENT_RECEIPTS) return;
    const known = new Set([...receipts, ...relay.calls.map(({ name }) => name)]);
    const spent = [...known].filter((file) => !existsSync(join(relay.path, file)));
    if (spent.length > 0) {
      // A file that came back after a loss of power would be taken again without its receipt. The folder itself may have gone.
      await syncFolder(relay.path).catch(() => undefined);
      await this.database.write((db) => dropReceipts(db, relay.name, spent), SHARED);
    }
    if (relay.hasEnded) removeRelay(relay);
  }
}
