import type pg from "pg";

/** Any number that no other program is likely to lock. */
const WRITER_LOCK = 7_420_118_365;
/** The server ends a write that has been silent for this long, so that a paused process cannot hold up the others. */
const SILENCE_MS = 8_000;
const STALLED_MS = 12_000;
const LOOK_MS = 2_000;

export const TAKE_LOCK = `set local idle_in_transaction_session_timeout = ${SILENCE_MS};
  select pg_advisory_xact_lock(${WRITER_LOCK})`;

/**
 * The server's timeout counts only between statements. A process that is paused halfway through sending one, or through
 * reading its rows, would keep the lock for good.
 */
export async function endStalledWriter(pool: pg.Pool, stalledMs: number = STALLED_MS): Promise<void> {
  await pool.query(
    `select pg_terminate_backend(pid) from pg_locks join pg_stat_activity using (pid)
      where locktype = 'advisory' and granted and datname = current_database()
        and ((classid::bigint << 32) | objid::bigint) = $1
        and wait_event_type = 'Client' and state_change < now() - $2 * interval '1 millisecond'`,
    [WRITER_LOCK, stalledMs],
  );
}

/** Looks for a stalled holder for as long as the lock is waited for. A look that fails is made good by the next. */
export function whileWaiting<T>(pool: pg.Pool, taken: Promise<T>): Promise<T> {
  const looks = setInterval(() => endStalledWriter(pool).catch(() => undefined), LOOK_MS);
  return taken.finally(() => clearInterval(looks));
}
