import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { STORE_FILE } from "../src/index.ts";

/** Looks at a store's file, or tampers with it, through a connection of its own. */
export function inDatabase(folder, work) {
  const db = new Sqlite(join(folder, STORE_FILE));
  try {
    return work(db);
  } finally {
    db.close();
  }
}

export const runSql = (folder, sql) => inDatabase(folder, (db) => void db.exec(sql));
export const queryValue = (folder, sql) => inDatabase(folder, (db) => db.prepare(sql).pluck().get());

/** Every row of every table, to show that something left the store as it was. */
export function dumpStore(folder) {
  return inDatabase(folder, (db) => {
    const tables = db.prepare("select name from sqlite_schema where type = 'table'").pluck().all();
    return JSON.stringify(tables.map((name) => db.prepare(`select * from "${name}"`).all()));
  });
}
