import { messageOf, systemCode, UserError } from "@context-lab/core";

export function damaged(what: string): UserError {
  return new UserError(
    "store-damaged",
    `The store is damaged: ${what}. Run \`context-lab verify\` to see how far it reaches.`,
  );
}

/** Chunks are shared and named by their own hash, so one that is wrong is never the fault of what is being stored. */
export class DamagedChunk extends UserError {
  constructor(what: string) {
    super("store-damaged", damaged(what).message);
  }
}

/** A fault of the store or of its disk, and not of what it was given. */
export function isStoreFault(error: unknown): error is UserError {
  return error instanceof UserError && (error.code === "store-unavailable" || error.code === "store-damaged");
}

/** Puts the system's refusal of a file outside the database, such as an upload, in words. Any other error is returned as it is. */
export function explainDiskFault(error: unknown): unknown {
  const code = systemCode(error);
  if (/^(ENOSPC|EDQUOT|EFBIG)$/.test(code))
    return new UserError(
      "store-unavailable",
      `The disk has no room (${messageOf(error)}). Free some space, and try again.`,
    );
  if (/^(EROFS|EACCES|EPERM|EIO)$/.test(code))
    return new UserError(
      "store-unavailable",
      `A file cannot be used (${messageOf(error)}). Check the disk and the folder's permissions.`,
    );
  return error;
}

/** JSON that the store wrote itself, so only damage can make it unreadable. */
export function parseStored(text: string): ReturnType<typeof JSON.parse> {
  try {
    return JSON.parse(text);
  } catch {
    throw damaged("a row cannot be read");
  }
}
