import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, systemCode, UserError } from "@context-lab/core";
import pg from "pg";
import type { Db } from "../tables.ts";
import type { Address } from "./address.ts";
import { onConnection } from "./dialect.ts";

export const SCHEMA = "context_lab";
/** Any number that no other program is likely to lock. */
const WRITER_LOCK = 7_420_118_365;
/** The server ends a write that has been silent for this long, so that a paused process cannot hold up the others. */
const SILENCE_MS = 8_000;
const PING_MS = 2_000;
const RECONNECT_MS = 20_000;
const RETRY_MS = 200;

const BEGIN = {
  read: `begin isolation level repeatable read read only; set local search_path = ${SCHEMA}`,
  write: `begin isolation level read committed; set local search_path = ${SCHEMA};
    set local idle_in_transaction_session_timeout = ${SILENCE_MS};
    select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off';
    select pg_advisory_xact_lock(${WRITER_LOCK})`,
};

/** The server's own codes for a shutdown, a start that is under way, too many clients, and a write that it ended. */
const PASSING = /^(08...|57P0[123]|53300|25P03)$/;

/** A connection that was lost, or that could not be made, before anything was committed. */
class Disconnected extends Error {}

export function causeOf(error: unknown, { scrub }: Address): string {
  return scrub(messageOf(error) || systemCode(error));
}

/** Runs work in transactions, and rides out a restart of the server. */
export class Transactions {
  /** Off until the first connection has been made, so that a wrong address fails at once. */
  isPatient = false;
  private readonly pool: pg.Pool;
  private readonly address: Address;
  /** A process waits for the writer's lock on one connection at most, so reads always find one. */
  private writes: Promise<unknown> = Promise.resolve();

  constructor(pool: pg.Pool, address: Address) {
    this.pool = pool;
    this.address = address;
  }

  private unavailable(what: string, error: unknown, remedy: string): UserError {
    return new UserError(
      "store-unavailable",
      `The database ${this.address.name} ${what} (${causeOf(error, this.address)}). ${remedy}`,
    );
  }

  private async attempt<T>(mode: keyof typeof BEGIN, work: (db: Db) => Promise<T>, once: boolean): Promise<T> {
    const client = await this.pool.connect().catch((error: unknown) => {
      throw new Disconnected(causeOf(error, this.address));
    });
    let isLost = false;
    const onError = (): void => {
      isLost = true;
    };
    client.on("error", onError);
    let stage: "beginning" | "working" | "committing" = "beginning";
    try {
      await client.query(BEGIN[mode]);
      stage = "working";
      const result = await onConnection(client, async (db) => {
        const ping = setInterval(
          () =>
            db
              .selectNoFrom((row) => row.lit(1).as("alive"))
              .execute()
              .catch(() => undefined),
          PING_MS,
        );
        return work(db).finally(() => clearInterval(ping));
      });
      stage = "committing";
      const { command } = await client.query("commit");
      // A statement failed, and the work went on as if it had not.
      if (command !== "COMMIT") throw new Error("The transaction was rolled back.");
      return result;
    } catch (error) {
      await client.query("rollback").catch(onError);
      const code = error instanceof pg.DatabaseError ? (error.code ?? "") : "";
      if (error instanceof UserError || !(isLost || PASSING.test(code)))
        throw /^(53|42501|25006|58)/.test(code)
          ? this.unavailable("cannot be written", error, "Check its free space and this user's rights.")
          : error;
      if (mode === "read" || stage === "beginning" || (stage === "working" && !once))
        throw new Disconnected(causeOf(error, this.address));
      throw this.unavailable(
        "was lost during a write",
        error,
        stage === "committing"
          ? "Look whether it was kept before you send it again."
          : "Nothing of it was kept. Send it again.",
      );
    } finally {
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
        // One more try is always made, since this process may only have been paused.
        if (!this.isPatient || (!isFirst && performance.now() - since > RECONNECT_MS))
          throw this.unavailable("cannot be reached", error, "Check --database-url, and that the server is up.");
        await sleep(RETRY_MS);
      }
    }
  }

  read<T>(work: (db: Db) => Promise<T>): Promise<T> {
    return this.patiently(() => this.attempt("read", work, false), performance.now());
  }

  write<T>(work: (db: Db) => Promise<T>, once = false): Promise<T> {
    const since = performance.now();
    const done = this.writes.then(() => this.patiently(() => this.attempt("write", work, once), since));
    this.writes = done.catch(() => undefined);
    return done;
  }

  async idle(): Promise<void> {
    this.isPatient = false;
    await this.writes;
  }
}
