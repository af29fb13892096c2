import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, systemCode, UserError } from "@context-lab/core";
import pg from "pg";
import { WriteConflict, type WriteOptions } from "../database.ts";
import { checkedVersion, type MigrationPlace } from "../migrations/index.ts";
import type { Db } from "../tables.ts";
import type { DatabaseAddress } from "./address.ts";
import { commit } from "./commit.ts";
import { onConnection } from "./dialect.ts";
import { excuseDowntime } from "./downtime.ts";
import { takeLocks, watchingForStalls } from "./writer-lock.ts";

export const SCHEMA = "context_lab";
const PING_MS = 2_000;
const RECONNECT_MS = 20_000;
const RETRY_MS = 200;

const BEGIN = {
  read: `begin isolation level repeatable read read only; set local search_path = ${SCHEMA}`,
  write: `begin isolation level read committed; set local search_path = ${SCHEMA};
    select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off'`,
};

/** The server's own codes for a shutdown, a start that is under way, too many clients, and a write that it ended. */
const PASSING = /^(08...|57P0[123]|53300|25P03)$/;

/** No space or memory, no rights, a replica, and a failing disk. */
const UNWRITABLE = /^(53|42501|25006|58)/;
/** Bad data or a bad index, and a table or a schema that is gone. */
const DAMAGED = /^(XX00[12]|42P01|3F000)$/;
/** A deadlock, a timeout, an operator's cancellation, and an error of the server's own. */
const GIVEN_UP = /^(40|55|57|XX)/;

/** A deadlock, and a row that another write has inserted meanwhile. */
const CONFLICT = /^(40P01|23505)$/;

const RIGHTS = "This user needs CREATE on the database, and must own the schemas that Context Lab makes in it.";

/** A connection that was lost, or that could not be made, before anything was committed. */
class Disconnected extends Error {}

function codeOf(error: unknown): string {
  return error instanceof pg.DatabaseError ? (error.code ?? "") : "";
}

export function causeOf(error: unknown, { scrub }: DatabaseAddress): string {
  const cause = messageOf(error) || systemCode(error);
  return /client password must be a/.test(cause) ? "it asks for a password, and the URL has none" : scrub(cause);
}

/** Runs work in transactions, and rides out a restart of the server. */
export class Transactions {
  /** Off until the first connection has been made, so that a wrong address fails at once. */
  isPatient = false;
  /** Once it is set, every write checks the version, since a newer program may migrate a store that this one has open. */
  migrated: MigrationPlace | null = null;
  private readonly pool: pg.Pool;
  private readonly address: DatabaseAddress;
  /** A process waits for locks on one connection at most, so reads always find one. */
  private writes: Promise<unknown> = Promise.resolve();
  /** The connection on which a write is beginning, and so may be waiting for its locks. */
  private beginning: pg.PoolClient | null = null;
  /** When a connection first could not be made. Null while they can. */
  private awaySince: number | null = null;
  private probe: Promise<boolean> | null = null;
  /** Whether the server may have been down since this process last wrote. */
  private mayHaveRestarted = true;

  constructor(pool: pg.Pool, address: DatabaseAddress) {
    this.pool = pool;
    this.address = address;
  }

  private unavailable(what: string, error: unknown, remedy: string): UserError {
    return new UserError(
      "store-unavailable",
      `The database ${this.address.name} ${what} (${causeOf(error, this.address)}). ${remedy}`,
    );
  }

  /** For an error that leaves the connection standing. */
  private explain(error: unknown): unknown {
    const code = codeOf(error);
    if (DAMAGED.test(code))
      return new UserError(
        "store-damaged",
        `The database ${this.address.name} is damaged (${causeOf(error, this.address)}). Restore it from a backup.`,
      );
    if (UNWRITABLE.test(code))
      return this.unavailable(
        "cannot be written",
        error,
        code === "42501" ? RIGHTS : "Check its free space, and that it is no replica.",
      );
    return GIVEN_UP.test(code)
      ? this.unavailable("gave the work up", error, "Nothing of it was kept. Send it again.")
      : error;
  }

  private async connect(): Promise<pg.PoolClient> {
    const client = await this.pool.connect().catch((error: unknown) => {
      this.awaySince ??= performance.now();
      this.mayHaveRestarted = true;
      throw new Disconnected(causeOf(error, this.address));
    });
    this.awaySince = null;
    return client;
  }

  /** All who wait share one try, so that a server that is starting is not met by a crowd. */
  private answersSoon(): Promise<boolean> {
    this.probe ??= sleep(RETRY_MS)
      .then(async () => (await this.connect()).release())
      .then(
        () => true,
        () => false,
      )
      .finally(() => {
        this.probe = null;
      });
    return this.probe;
  }

  /** All in one message, since each costs a round trip. */
  private async beginWrite(client: pg.PoolClient, locks: string): Promise<void> {
    const { migrated } = this;
    const version = migrated ? "select value from counters where name = 'schema'" : "";
    this.beginning = client;
    const results = await client.query(`${BEGIN.write}; ${locks}; ${version}`).finally(() => {
      this.beginning = null;
    });
    if (migrated) checkedVersion([results].flat().at(-1)?.rows[0], migrated);
  }

  private async attempt<T>(mode: keyof typeof BEGIN, work: (db: Db) => Promise<T>, options: WriteOptions): Promise<T> {
    const client = await this.connect();
    // Whoever gives a process up for gone does so in a write, and so after the downtime has been excused.
    const excuses = mode === "write" && this.isPatient && this.mayHaveRestarted;
    const isShared = options.shared === true && !excuses;
    let isLost = false;
    const onError = (): void => {
      isLost = true;
    };
    client.on("error", onError);
    // The database's own fault is what ends the transaction, whatever the work makes of the error.
    let fault: unknown;
    const onFailure = (error: unknown): void => {
      if (isLost || [PASSING, UNWRITABLE, DAMAGED, GIVEN_UP].some((kind) => kind.test(codeOf(error)))) fault ??= error;
    };
    let stage: "beginning" | "working" | "committing" = "beginning";
    try {
      await (mode === "write" ? this.beginWrite(client, takeLocks(isShared, options.locks)) : client.query(BEGIN.read));
      if (excuses) await onConnection(client, excuseDowntime);
      stage = "working";
      const result = await onConnection(
        client,
        async (db) => {
          const ping = setInterval(
            () =>
              db
                .selectNoFrom((row) => row.lit(1).as("alive"))
                .execute()
                .catch(() => undefined),
            PING_MS,
          );
          return work(db).finally(() => clearInterval(ping));
        },
        onFailure,
      );
      if (fault) throw fault;
      stage = "committing";
      await commit(client, options.changed);
      if (excuses) this.mayHaveRestarted = false;
      return result;
    } catch (thrown) {
      const error = fault ?? thrown;
      await client.query("rollback").catch(onError);
      if (isShared && CONFLICT.test(codeOf(error))) throw new WriteConflict(causeOf(error, this.address));
      if (error instanceof UserError || !(isLost || PASSING.test(codeOf(error)))) throw this.explain(error);
      if (mode === "read" || stage === "beginning" || (stage === "working" && !options.once))
        throw new Disconnected(causeOf(error, this.address));
      throw this.unavailable(
        "was lost during a write",
        error,
        stage === "committing"
          ? "Look whether it was kept before you send it again."
          : "Nothing of it was kept. Send it again.",
      );
    } finally {
      this.mayHaveRestarted ||= isLost;
      client.release(isLost);
      // The pool listens for errors only while a connection is idle, and a broken one may still report some.
      if (!isLost) client.off("error", onError);
    }
  }

  private async patiently<T>(attempt: () => Promise<T>, since: number): Promise<T> {
    for (let isFirst = true; ; isFirst = false) {
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof Disconnected)) throw error;
        const isOver = (): boolean => !this.isPatient || performance.now() - since > RECONNECT_MS;
        // One more try is always made, since this process may only have been paused.
        if (!this.isPatient || (!isFirst && isOver()))
          throw this.unavailable("cannot be reached", error, "Check its URL, and that the server is up.");
        while (!(await this.answersSoon()) && !isOver());
      }
    }
  }

  /** Its wait counts from the start of the outage, so a request that makes several reads does not wait for each. */
  read<T>(work: (db: Db) => Promise<T>): Promise<T> {
    return this.patiently(() => this.attempt("read", work, {}), this.awaySince ?? performance.now());
  }

  write<T>(work: (db: Db) => Promise<T>, options: WriteOptions = {}): Promise<T> {
    const since = performance.now();
    const run = (how: WriteOptions): Promise<T> =>
      this.patiently(() => watchingForStalls(this.pool, this.attempt("write", work, how)), since);
    const done = this.writes.then(() =>
      run(options).catch((error: unknown) => {
        if (!(error instanceof WriteConflict) || options.once) throw error;
        // A write that runs alone can meet no conflict, so one more run is enough.
        return run({ ...options, shared: false });
      }),
    );
    this.writes = done.catch(() => undefined);
    return done;
  }

  /** The server must end the wait, since it would not notice a closed connection before it has the lock. */
  async endLockWait(): Promise<void> {
    // The types of pg lack this member.
    const pid = (this.beginning as { processID?: number } | null)?.processID;
    if (pid !== undefined)
      await this.pool.query("select pg_cancel_backend(pid) from pg_locks where pid = $1 and not granted", [pid]);
  }

  async idle(): Promise<void> {
    this.isPatient = false;
    await this.writes;
  }
}
