import { randomUUID } from "node:crypto";
import pg from "pg";
import type { Recorders } from "../database.ts";

/** Each recorder holds this lock shared for as long as its connection stands, so the database can list them. */
export const RECORDER_LOCK = 7_420_118_366;
const CHANNEL = "context_lab_recorders";
const TICK_MS = 500;
/** A recorder that says nothing for this many ticks is paused or cut off, and is not waited for until it speaks again. */
const SILENT_TICKS = 10;

const OTHERS = `select pid from pg_locks
  where locktype = 'advisory' and ((classid::bigint << 32) | objid::bigint) = ${RECORDER_LOCK} and pid <> pg_backend_pid()
    and database = (select oid from pg_database where datname = current_database())`;

/** A request to the other recorders that is under way. */
interface Asking {
  /** Those that have not answered, by their server process, with the ticks since each was last heard. */
  awaited: Map<number, number>;
  finish(): void;
}

/** The connection does not keep the process from ending, so whatever waits for its answer has to. */
function keepingAlive<T>(work: Promise<T>): Promise<T> {
  const timer = setInterval(() => undefined, TICK_MS);
  return work.finally(() => clearInterval(timer));
}

/**
 * The recorders of a shared store talk through notifications. One says `ask ID`. Each of the others empties its spool into the
 * inbox, says `busy` while that lasts, and then says `done ID`.
 */
export class PostgresRecorders implements Recorders {
  private readonly settings: pg.ClientConfig;
  private readonly tickMs: number;
  private connection: Promise<pg.Client> | null = null;
  private emptySpool: (() => Promise<void>) | null = null;
  private readonly askings = new Map<string, Asking>();
  private readonly silent = new Set<number>();
  /** A connection takes one query at a time. */
  private queries: Promise<unknown> = Promise.resolve();
  private isClosed = false;

  constructor(settings: pg.ClientConfig, tickMs: number = TICK_MS) {
    this.settings = settings;
    this.tickMs = tickMs;
  }

  async join(emptySpool: () => Promise<void>): Promise<void> {
    this.emptySpool = emptySpool;
    await this.query(`select pg_advisory_lock_shared(${RECORDER_LOCK})`);
  }

  async askOthers(): Promise<boolean> {
    const others = await this.others();
    if (others.length === 0) return false;
    const id = randomUUID();
    const awaited = new Map(others.filter((pid) => !this.silent.has(pid)).map((pid) => [pid, 0]));
    const answered = new Promise<void>((finish) => this.askings.set(id, { awaited, finish }));
    const ticks = setInterval(() => void this.dropUnanswering(awaited), this.tickMs);
    await this.say(`ask ${id}`);
    this.finishAnswered();
    await answered;
    clearInterval(ticks);
    this.askings.delete(id);
    return true;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    for (const { finish } of this.askings.values()) finish();
    await this.connection?.then((client) => keepingAlive(client.end())).catch(() => undefined);
  }

  private async dropUnanswering(awaited: Asking["awaited"]): Promise<void> {
    for (const [pid, ticks] of awaited) {
      awaited.set(pid, ticks + 1);
      if (ticks >= SILENT_TICKS) this.silent.add(pid);
    }
    const present = await this.others();
    for (const pid of awaited.keys()) if (this.silent.has(pid) || !present.includes(pid)) awaited.delete(pid);
    this.finishAnswered();
  }

  private finishAnswered(): void {
    for (const { awaited, finish } of this.askings.values()) if (awaited.size === 0) finish();
  }

  private hear(pid: number, message: string): void {
    const [word, id = ""] = message.split(" ");
    this.silent.delete(pid);
    for (const { awaited } of this.askings.values()) if (awaited.has(pid)) awaited.set(pid, 0);
    if (word === "ask" && !this.askings.has(id)) void this.answer(id);
    if (word === "done") this.askings.get(id)?.awaited.delete(pid);
    this.finishAnswered();
  }

  private async answer(id: string): Promise<void> {
    if (!this.emptySpool) return;
    const beats = setInterval(() => void this.say("busy"), this.tickMs).unref();
    // This process meets the same fault when it next catches up, and reports it then.
    await this.emptySpool().catch(() => undefined);
    clearInterval(beats);
    await this.say(`done ${id}`);
  }

  private async others(): Promise<number[]> {
    return (await this.query(OTHERS)).map(({ pid }) => pid);
  }

  private async say(message: string): Promise<void> {
    await this.query("select pg_notify($1, $2)", [CHANNEL, message]);
  }

  /** Without a connection there is nobody to be heard. The read or write that follows waits for the database, or names the fault. */
  private query(text: string, values: string[] = []): Promise<{ pid: number }[]> {
    const rows = this.queries
      .then(async () => {
        if (this.isClosed) return [];
        this.connection ??= this.connect();
        return (await keepingAlive((await this.connection).query(text, values))).rows;
      })
      .catch(() => []);
    this.queries = rows;
    return rows;
  }

  private async connect(): Promise<pg.Client> {
    const client = new pg.Client(this.settings);
    client.on("notification", ({ processId, payload = "" }) => this.hear(processId, payload));
    // A connection ends after any error of its own, and the next query makes another.
    client.on("error", () => undefined);
    client.once("end", () => {
      this.connection = null;
    });
    try {
      await client.connect();
      await client.query(`listen ${CHANNEL}`);
      if (this.emptySpool) await client.query(`select pg_advisory_lock_shared(${RECORDER_LOCK})`);
      // The types of pg lack this method.
      (client as pg.Client & { unref(): void }).unref();
      return client;
    } catch (error) {
      await client.end();
      throw error;
    }
  }
}
