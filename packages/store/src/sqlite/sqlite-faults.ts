import { UserError } from "@context-lab/core";
import Sqlite from "better-sqlite3";

export function isBusy(error: unknown): boolean {
  return error instanceof Sqlite.SqliteError && error.code.startsWith("SQLITE_BUSY");
}

export function damagedFile(file: string, cause: string): UserError {
  return new UserError(
    "store-damaged",
    `The store is damaged: ${file} (${cause}). Restore a copy, or choose another data folder.`,
  );
}

/** An error of the file or its disk, in words for the user. Null for any other, such as a broken constraint. */
export function faultOf(error: unknown, file: string): UserError | null {
  if (!(error instanceof Sqlite.SqliteError)) return null;
  const { code, message } = error;
  const unavailable = (what: string, remedy: string): UserError =>
    new UserError("store-unavailable", `${what}: ${file} (${message}). ${remedy}`);
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(code) || /^(unsupported file format|no such table)/.test(message))
    return damagedFile(file, message);
  if (isBusy(error)) return unavailable("Another process keeps the store locked", "Try again when it is done.");
  if (/^SQLITE_(FULL|IOERR|READONLY|CANTOPEN|PERM)/.test(code))
    return unavailable("The store cannot be written", "Check the disk's free space and the folder's permissions.");
  return null;
}

/**
 * Makes a fault end its transaction, whatever the work does with the error. SQLite may roll back by itself on a full disk,
 * after which each further statement would be committed alone.
 */
export class FaultLatch {
  private readonly file: string;
  private fault: UserError | null = null;

  constructor(file: string) {
    this.file = file;
  }

  guard<T>(statement: () => T): T {
    if (this.fault) throw this.fault;
    try {
      return statement();
    } catch (error) {
      // A lock is waited for.
      if (!isBusy(error)) this.fault = faultOf(error, this.file);
      throw this.fault ?? error;
    }
  }

  async during<T>(work: () => Promise<T>): Promise<T> {
    try {
      const result = await work();
      return this.guard(() => result);
    } catch (error) {
      throw this.fault ?? error;
    } finally {
      this.fault = null;
    }
  }
}
