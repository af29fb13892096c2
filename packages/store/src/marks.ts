import { batches, type Db } from "./tables.ts";

export interface Mark {
  hash: string;
  /** The event that bears it, or 0. */
  seq: number;
  request?: string;
}

/** A mark that a conversation already bears moves to its later place. */
export async function putMarks(db: Db, conversation: number, marks: readonly Mark[]): Promise<void> {
  for (const batch of batches([...new Map(marks.map((mark) => [mark.hash, mark])).values()])) {
    await db
      .insertInto("marks")
      .values(batch.map(({ hash, seq, request = null }) => ({ conversation, hash, seq, request })))
      .onConflict((conflict) =>
        conflict
          .columns(["hash", "conversation"])
          .doUpdateSet(({ ref }) => ({ seq: ref("excluded.seq"), request: ref("excluded.request") })),
      )
      .execute();
  }
}
