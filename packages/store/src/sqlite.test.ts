import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { scratchFolder } from "../../core/test/scratch.ts";
import { queryValue, runSql } from "../test/database-file.ts";
import { openStore, STORE_FILE } from "./index.ts";
import { openSqlite } from "./sqlite.ts";

test("SQLite is at least 3.51.3", () => {
  const version = queryValue(scratchFolder(), "select sqlite_version()");
  expect(version.localeCompare("3.51.3", "en", { numeric: true })).toBeGreaterThanOrEqual(0);
});

test("commits go through a write-ahead log with full synchronisation", async () => {
  const database = await openSqlite(scratchFolder());
  const { rows } = await database.read((db) => sql`select * from pragma_journal_mode, pragma_synchronous`.execute(db));
  await database.close();
  expect(rows).toEqual([{ journal_mode: "wal", synchronous: 2 }]);
});

test.skipIf(process.platform === "win32")("a new data folder is private", async () => {
  const folder = join(scratchFolder(), "data");
  await (await openStore(folder)).close();
  expect(statSync(folder).mode & 0o777).toBe(0o700);
});

test.each([
  [
    "a newer store",
    /newer/,
    async (folder) => {
      await (await openStore(folder)).close();
      runSql(folder, "update counters set value = value + 1 where name = 'schema'");
    },
  ],
  ["another program's database", /other program/, (folder) => runSql(folder, "create table notes (text)")],
  ["a file that is no database", /damaged/, (folder) => writeFileSync(join(folder, STORE_FILE), "words ".repeat(999))],
])("%s is refused with its bytes untouched", async (_name, message, make) => {
  const folder = scratchFolder();
  await make(folder);
  const files = () => readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "hex")]);
  const before = files();
  await expect(openStore(folder)).rejects.toThrow(message);
  expect(files()).toEqual(before);
});
