import { UserError } from "@context-lab/core";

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

/** JSON that the store wrote itself, so only damage can make it unreadable. */
export function parseStored(text: string): ReturnType<typeof JSON.parse> {
  try {
    return JSON.parse(text);
  } catch {
    throw damaged("a row cannot be read");
  }
}
