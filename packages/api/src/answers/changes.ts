import type { Records } from "@context-lab/analysis";
import { allPages, type Conversation, type Page, type PageQuery, sha256, toBytes } from "@context-lab/core";
import type { ConversationChanges, Pieces } from "../shapes/changes.ts";
import { EXPERIMENTS_CHANGED } from "../shapes/experiment.ts";

const ITEMS_PER_PIECE = 10;
const DIGEST_CHARS = 16;

export interface ChangeRecords extends Records {
  /** With `changedSince`, it may leave out those that have not changed after that cursor. */
  listConversations(query?: PageQuery & { changedSince?: number | undefined }): Promise<Page<Conversation>>;
  copiesOf(changedSince: number | undefined): Promise<ConversationChanges["copies"]>;
}

/** The cursor is read first, so that a write which comes between the two reads is reported again and never lost. */
export async function conversationChanges(
  store: ChangeRecords,
  since: number | undefined,
): Promise<ConversationChanges> {
  const { cursor, conversations } = await store.changesSince(since ?? null);
  const copies = await store.copiesOf(since);
  const changed = await allPages((after) => store.listConversations({ after, changedSince: since }));
  const listed = new Set(changed.map(({ id }) => id));
  return { cursor, changed, copies, gone: conversations.filter((id) => id !== EXPERIMENTS_CHANGED && !listed.has(id)) };
}

/** A new request mostly adds to a diagnosis, but it may change any earlier item too. Digests tell which, and need no state. */
export function inPieces<T>(all: readonly T[], known: readonly string[]): Pieces<T> {
  const had = new Set(known);
  const pieces: Pieces<T>["pieces"] = [];
  for (let at = 0; at < all.length; at += ITEMS_PER_PIECE) {
    const items = all.slice(at, at + ITEMS_PER_PIECE);
    const digest = sha256(toBytes(JSON.stringify(items))).slice(0, DIGEST_CHARS);
    pieces.push(had.has(digest) ? { digest } : { digest, items });
  }
  return { pieces };
}
