import { Conversation } from "@context-lab/core";
import { z } from "zod";

export const ConversationChanges = z.object({
  /** The `since` of the next call. */
  cursor: z.int(),
  /** Oldest first. */
  changed: z.array(Conversation),
  /** Those that are not listed any more: they were deleted, or an import is still filling them. */
  gone: z.array(z.string()),
  /** By the id of each changed row, a number that differs once it has been deleted and imported again. */
  copies: z.record(z.string(), z.int()),
});
export type ConversationChanges = z.infer<typeof ConversationChanges>;

/** The digests of the pieces of a list that the reader has. */
export const KnownPieces = z.strictObject({ known: z.array(z.string()) });

/** A whole list, in order. A piece that the reader has comes without its items. */
export type Pieces<T> = { pieces: { digest: string; items?: T[] | undefined }[] };

export function pieces<T>(item: z.ZodType<T>): z.ZodType<Pieces<T>> {
  return z.object({ pieces: z.array(z.object({ digest: z.string(), items: z.array(item).optional() })) });
}
