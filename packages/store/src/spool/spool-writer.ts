import { closeSync, fdatasync, fsync, mkdirSync, openSync, rmSync, utimes, writeFileSync, writevSync } from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { promisify } from "node:util";
import { messageOf, UserError } from "@context-lab/core";
import type { CallFacts } from "../capture/call.ts";
import { newId } from "../ids.ts";
import { HEARTBEAT_MS } from "../work/leases.ts";
import { thisProcess } from "../work/owner.ts";
import { CLOSED_FILE, callName, newRelayName, syncFolder, unlessGone } from "./layout.ts";
import { encodeRecord, type Label } from "./records.ts";
import { type Spare, Spares } from "./spares.ts";

const RETRY_MS = 250;
/** A longer body is written in several steps, and other calls' streams go on between them. */
const PARTS_A_WRITE = 64;

const syncAll = promisify(fsync);
const syncData = promisify(fdatasync);

function unwritable(path: string, error: unknown): UserError {
  return new UserError(
    "store-unavailable",
    `The store cannot be written: ${path} (${messageOf(error)}). Check the disk's free space and the folder's permissions.`,
  );
}

/**
 * One call's open file. It is written on the calling thread: that takes microseconds, and the thread pool is shared with the
 * whole process. If the file is deleted with its conversation, what follows goes to no name and is freed at the end.
 */
class CallWriter {
  private readonly file: number;
  private readonly unwritten: Uint8Array[] = [];
  private position = 0;

  constructor(file: number) {
    this.file = file;
  }

  add(parts: readonly Uint8Array[]): void {
    for (const part of parts) this.unwritten.push(part);
  }

  /** Returns whether more is left. After a fault it goes on at the very byte where it stopped. */
  writeSome(): boolean {
    this.advance(writevSync(this.file, this.unwritten.slice(0, PARTS_A_WRITE), this.position));
    return this.unwritten.length > 0;
  }

  /** Moves past bytes that the file has. */
  advance(bytes: number): void {
    this.position += bytes;
    let left = bytes;
    for (let part = this.unwritten[0]; part && left > 0; part = this.unwritten[0]) {
      if (left < part.length) this.unwritten[0] = part.subarray(left);
      else this.unwritten.shift();
      left -= part.length;
    }
  }

  writeAll(): void {
    while (this.unwritten.length > 0) this.writeSome();
  }

  close(): void {
    closeSync(this.file);
  }
}

/** A call whose request is on disk. Its records outlive a kill once `append` has returned. An `end` must be the last. */
export interface SpooledCall {
  append(label: Exclude<Label, { kind: "request" }>, bytes?: readonly Uint8Array[]): void;
}

/** A relay's side of the spool. It needs no database, and takes no lock. */
export class SpoolWriter {
  private readonly owner = thisProcess();
  private readonly folder: string;
  private readonly spares: Spares;
  private readonly report: (error: unknown) => void;
  private readonly timers: NodeJS.Timeout[];
  /** The calls with records that the disk has refused, and whether each has had its end. */
  private readonly behind = new Map<CallWriter, boolean>();
  private calls = 0;
  private latest = 0;
  private folderMade: Promise<unknown> = Promise.resolve();

  constructor(spool: string, report: (error: unknown) => void) {
    this.folder = join(spool, newRelayName(this.owner));
    this.report = report;
    this.spares = new Spares(this.folder);
    const beat = (): void => {
      // A missed beat needs no handling: the folder is made only for the first call.
      utimes(this.folder, new Date(), new Date(), () => undefined);
      this.spares.closeRemoved();
    };
    this.timers = [setInterval(beat, HEARTBEAT_MS).unref(), setInterval(() => this.retry(), RETRY_MS).unref()];
  }

  /** The request is on disk when this resolves. When it rejects, nothing of the call is kept. */
  async begin(facts: CallFacts, body: readonly Uint8Array[]): Promise<SpooledCall> {
    // A clock that is set back must not change the order of the calls.
    this.latest = Math.max(this.latest, Date.now());
    const name = callName(this.latest, ++this.calls, newId("r"));
    const path = join(this.folder, name);
    let file: number | undefined;
    let spare: Spare | null = null;
    try {
      const taken = this.spares.takeOver(body, path);
      file = taken?.file ?? this.create(path);
      spare = this.spares.reserve(body);
      const writer = new CallWriter(file);
      const [prefix, ...content] = encodeRecord({ kind: "request", facts, owner: this.owner, name }, body);
      writer.add([prefix]);
      if (taken) writer.writeAll();
      writer.add(content);
      writer.advance(taken?.inPlace ?? 0);
      while (writer.writeSome()) await yieldToEventLoop();
      // A spare's first name is on disk already, and the call is found under either.
      await (taken ? syncData(file) : this.sync(file));
      return {
        append: (label, bytes) => {
          writer.add(encodeRecord(label, bytes));
          this.write(writer, label.kind === "end");
          if (label.kind === "end" && spare) this.spares.fill(spare, body);
        },
      };
    } catch (error) {
      if (spare) this.spares.discard(spare);
      if (file !== undefined) {
        closeSync(file);
        rmSync(path, { force: true });
      }
      throw unwritable(this.folder, error);
    }
  }

  /** Resolves when the work that follows the calls which have ended is done. */
  settled(): Promise<void> {
    return this.spares.settled();
  }

  /** Comes after the end of every call. */
  close(): void {
    for (const timer of this.timers) clearInterval(timer);
    this.spares.close();
    this.retry();
    for (const writer of this.behind.keys()) writer.close();
    try {
      writeFileSync(join(this.folder, CLOSED_FILE), "", { mode: 0o600 });
    } catch {
      // A relay that had no call has no folder. Any other is known to have ended once its process has.
    }
  }

  private create(path: string): number {
    const open = (): number => openSync(path, "wx", 0o600);
    const file = unlessGone(open);
    if (file !== null) return file;
    const first = mkdirSync(this.folder, { recursive: true, mode: 0o700 }) ?? this.folder;
    const parents: string[] = [];
    for (let made = this.folder; made.length >= first.length; made = dirname(made)) parents.push(dirname(made));
    // Some file systems cannot sync a folder. SQLite goes on without that too.
    this.folderMade = Promise.allSettled(parents.map(syncFolder));
    return open();
  }

  /** The file and its name are synced side by side, so that a journalling file system commits once for both. */
  private async sync(file: number): Promise<void> {
    const folder = process.platform === "win32" ? null : openSync(this.folder, "r");
    const named = folder === null ? null : syncAll(folder).finally(() => closeSync(folder));
    await Promise.all([syncData(file), Promise.allSettled([named, this.folderMade])]);
  }

  /** A reply has been paid for, so one that the disk refuses goes on to its client, and waits here for room. */
  private write(writer: CallWriter, hasEnded: boolean): void {
    try {
      writer.writeAll();
    } catch (error) {
      if (!this.behind.has(writer)) this.report(unwritable(this.folder, error));
      this.behind.set(writer, hasEnded);
      return;
    }
    this.behind.delete(writer);
    if (hasEnded) writer.close();
  }

  private retry(): void {
    for (const [writer, hasEnded] of this.behind) this.write(writer, hasEnded);
  }
}
