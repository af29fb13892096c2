import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { STORE_FILE } from "@context-lab/store";
import { queryPostgres } from "@context-lab/test/databases";
import { openRuntime } from "@context-lab/test/harness";
import { openLab, talk } from "@context-lab/test/library";
import { postgresTest, scratchDatabase } from "@context-lab/test/postgres";
import { scratchFolder } from "@context-lab/test/scratch";
import { lockStore } from "@context-lab/test/spool";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test, vi } from "vitest";
import { giveUpIfLocked, giveUpUnawaited } from "../unless-locked.ts";

test("a write that waits for SQLite's lock is ended, but not while a caller needs it", async () => {
  const data = scratchFolder();
  const { store } = await openRuntime(data);
  const unlock = lockStore(data);
  const work = vi.fn(async () => undefined);
  const isNeeded = vi.fn().mockReturnValueOnce(true).mockReturnValue(false);
  expect(await giveUpIfLocked(store, store.transaction(work), isNeeded)).toBe(false);
  expect([isNeeded.mock.calls.length > 1, store.lockWaitMs(), work.mock.calls]).toEqual([true, 0, []]);
  const later = store.transaction(work);
  await sleep(30);
  unlock();
  await later;
  expect(work).toHaveBeenCalledOnce();
});

test("a write that nobody awaits is ended too", async () => {
  const data = scratchFolder();
  const { store } = await openRuntime(data);
  lockStore(data);
  const ended = expect(store.transaction(async () => undefined)).rejects.toThrow(/keeps the store locked/);
  await giveUpUnawaited(store, () => false);
  await ended;
});

test("a lab holds no lock when it answers, so its caller can run a command synchronously", async () => {
  const data = scratchFolder();
  const lab = await openLab({ data });
  const reads = [() => lab.check("latest"), () => lab.trace("latest", "a"), () => lab.losses("latest")];
  const turns = [];
  for (const [at, read] of reads.entries()) {
    await talk(lab, [`a ${at}`, `b ${at}`], 1, turns);
    await read();
    const other = new Sqlite(join(data, STORE_FILE), { timeout: 0 });
    onTestFinished(() => void other.close());
    expect(() => other.exec("begin immediate; rollback")).not.toThrow();
  }
});

postgresTest("a lab leaves no connection waiting for PostgreSQL's lock, closed or not, and loses nothing", async () => {
  const place = { databaseUrl: await scratchDatabase(), data: scratchFolder() };
  const { store } = await openRuntime(undefined, { url: place.databaseUrl });
  const waiting = async () => {
    const sql = "select 1 from pg_stat_activity where datname = current_database() and wait_event = 'advisory'";
    return (await queryPostgres(place.databaseUrl, sql)).length;
  };
  let unlock: () => void;
  let held: Promise<void>;
  await new Promise((locked) => {
    held = store.transaction(
      () =>
        new Promise((resolve) => {
          unlock = resolve;
          locked();
        }),
    );
  });
  onTestFinished(() => unlock());
  const lab = await openLab(place);
  await talk(lab, ["a"]);
  for (const count of [1, 0]) await vi.waitFor(async () => expect(await waiting()).toBe(count), 10_000);
  await lab.close();
  expect(await waiting()).toBe(0);
  unlock();
  await held;
  expect(await (await openLab(place)).list()).toMatchObject([{ title: "a" }]);
});
