import type { Pieces } from "@context-lab/api";
import type { Conversation } from "@context-lab/core";
import type { DataSource } from "./source.ts";

export interface ConversationList {
  /** The change cursor that the rows are up to. Without one, the next reading starts afresh. */
  cursor: number | undefined;
  /** Newest first. */
  rows: Conversation[];
  /** By id. A number differs once its conversation has been deleted and imported again. */
  copies: Record<string, number>;
}

/** Reads only the rows that changed since `previous`, and keeps the rest as the very same objects. */
export async function readConversations(
  source: Pick<DataSource, "call">,
  previous: ConversationList | undefined,
): Promise<ConversationList> {
  const since = previous?.cursor;
  const {
    cursor,
    changed,
    gone,
    copies: changedCopies,
  } = await source.call("conversationChanges", { query: { since } });
  const kept = previous && since !== undefined ? previous.rows : [];
  if (changed.length + gone.length === 0) return { cursor, rows: kept, copies: previous?.copies ?? {} };
  // A map keeps the place of a key that is set again, and puts a new key last.
  const rows = new Map([...kept.toReversed(), ...changed].map((row) => [row.id, row]));
  for (const id of gone) rows.delete(id);
  return { cursor, rows: [...rows.values()].reverse(), copies: { ...previous?.copies, ...changedCopies } };
}

/** The rows of an earlier list that have been deleted since, though an import may have brought their ids back. */
export function deletedBetween(earlier: ConversationList | undefined, later: ConversationList): Conversation[] {
  if (!earlier) return [];
  const listed = new Set(later.rows.map(({ id }) => id));
  return earlier.rows.filter(
    ({ id }) => !listed.has(id) || (id in earlier.copies && earlier.copies[id] !== later.copies[id]),
  );
}

export interface PiecedList<T> {
  byDigest: Map<string, T[]>;
  items: T[];
}

export function knownDigests<T>(previous: PiecedList<T> | undefined): string[] {
  return [...(previous?.byDigest.keys() ?? [])];
}

/** A piece that came without its items takes them from `previous`. */
export function joinPieces<T>({ pieces }: Pieces<T>, previous: PiecedList<T> | undefined): PiecedList<T> {
  if (previous && pieces.map(({ digest }) => digest).join() === knownDigests(previous).join()) return previous;
  const filled = pieces.map(({ digest, items }) => [digest, items ?? previous?.byDigest.get(digest) ?? []] as const);
  return { byDigest: new Map(filled), items: filled.flatMap(([, items]) => items) };
}

/** Reads only the pieces of a list that differ from those of `previous`. */
export async function readPieces<T>(
  read: (known: string[]) => Promise<Pieces<T>>,
  previous: PiecedList<T> | undefined,
): Promise<PiecedList<T>> {
  return joinPieces(await read(knownDigests(previous)), previous);
}
