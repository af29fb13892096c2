import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { filesAt } from "@context-lab/import";
import { runTurn } from "@context-lab/lab";
import { dumpStore, runSql } from "@context-lab/test/database-file";
import { queryPostgres } from "@context-lab/test/databases";
import { converse, openRuntime } from "@context-lab/test/harness";
import { limitedDatabase } from "@context-lab/test/limited-database";
import { postgresTest, scratchDatabase } from "@context-lab/test/postgres";
import { scratchFolder } from "@context-lab/test/scratch";
import { importAll } from "@context-lab/test/transcripts";
import { expect, test } from "vitest";
import { openStore } from "./index.ts";
import { STORE_FILE } from "./sqlite/sqlite.ts";

const NEWER = { code: "store-unavailable", message: expect.stringMatching(/newer Context Lab.*Upgrade/) };

test("a write that goes on past a full disk keeps nothing, and the next one works", async () => {
  const { folder, database, limit } = await limitedDatabase();
  const put = (db, name, value) => db.insertInto("settings").values({ name, value }).execute();
  const work = async (db) => {
    await put(db, "before", "a");
    await put(db, "large", "b".repeat(100_000)).catch(() => undefined);
    await put(db, "after", "c").catch(() => undefined);
  };
  const before = dumpStore(folder);
  await limit(1);
  await expect(database.write(work)).rejects.toMatchObject({
    code: "store-unavailable",
    message: expect.stringContaining("disk is full"),
  });
  expect(dumpStore(folder)).toBe(before);
  await limit(10_000);
  await database.write(work);
  expect(await database.read((db) => db.selectFrom("settings").select("name").execute())).toHaveLength(3);
});

test("a store that a newer version migrates while it is open takes no more writes", async () => {
  const runtime = await openRuntime();
  const { id } = await converse(runtime, "remember a=1");
  runSql(runtime.folder, "update counters set value = value + 1 where name = 'schema'");
  const before = dumpStore(runtime.folder);
  await expect(runTurn(runtime, id, { text: "a" })).rejects.toMatchObject(NEWER);
  await expect(runtime.store.deleteConversation(id)).rejects.toMatchObject(NEWER);
  expect(dumpStore(runtime.folder)).toBe(before);
});

postgresTest("nor does a shared one", async () => {
  const url = await scratchDatabase();
  const runtime = await openRuntime(undefined, { url });
  await queryPostgres(url, "update context_lab.counters set value = value + 1 where name = 'schema'");
  await expect(converse(runtime)).rejects.toMatchObject(NEWER);
});

test("a log whose database has been emptied is not thrown away", async () => {
  const [runtime, folder] = [await openRuntime(), scratchFolder()];
  await converse(runtime);
  const log = join(folder, `${STORE_FILE}-wal`);
  copyFileSync(join(runtime.folder, `${STORE_FILE}-wal`), log);
  writeFileSync(join(folder, STORE_FILE), "");
  const before = readFileSync(log, "hex");
  await expect(openStore(folder)).rejects.toMatchObject({
    code: "store-damaged",
    message: expect.stringContaining("-wal"),
  });
  expect(readFileSync(log, "hex")).toBe(before);
});

test("a store without its version is damaged", async () => {
  const folder = scratchFolder();
  await (await openStore(folder)).close();
  runSql(folder, "delete from counters where name = 'schema'");
  await expect(openStore(folder)).rejects.toMatchObject({ code: "store-damaged" });
});

test.each([
  ["conversations", "parent", (store) => store.listConversations()],
  ["requests", "part_tokens", (store, id) => store.listRequests(id)],
  ["events", "data", (store, id) => store.listEvents(id)],
])("an unreadable row of %s is called damage, and verify finds it", async (table, column, read) => {
  const runtime = await openRuntime();
  const { id } = await converse(runtime, "a");
  runSql(runtime.folder, `drop trigger events_never_change; update ${table} set ${column} = '{'`);
  await expect(read(runtime.store, id)).rejects.toMatchObject({ code: "store-damaged" });
  expect((await runtime.store.verify()).join()).toContain("a row cannot be read");
});

test("a store that has lost a table is damaged", async () => {
  const runtime = await openRuntime();
  runSql(runtime.folder, "drop table agents");
  await expect(runtime.store.savedAgents()).rejects.toMatchObject({ code: "store-damaged" });
});

test("an import refuses a store's own file", async () => {
  const runtime = await openRuntime();
  await expect(importAll(runtime, filesAt([join(runtime.folder, STORE_FILE)]))).rejects.toThrow(
    /is a store.*as the data folder/,
  );
});
