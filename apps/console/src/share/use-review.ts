import type { Redaction, RedactionInput, RedactionReview } from "@context-lab/api";
import { type Conversation, excerpt, plural } from "@context-lab/core";
import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { usePlatform } from "../platform.ts";

const TITLE_CHARS = 40;

/** Each distinct item once, with the conversations that have it. */
function gather<T>(
  reviews: ReadonlyMap<Conversation, RedactionReview>,
  itemsOf: (review: RedactionReview) => readonly T[],
  keyOf: (item: T) => string,
): { item: T; where: string }[] {
  const found = new Map<string, { item: T; title: string; others: number }>();
  for (const [{ title }, review] of reviews) {
    for (const item of itemsOf(review)) {
      const known = found.get(keyOf(item));
      if (known) known.others++;
      else found.set(keyOf(item), { item, title, others: 0 });
    }
  }
  return [...found.values()].map(({ item, title, others }) => ({
    item,
    where: `“${excerpt(title, TITLE_CHARS)}”${others > 0 ? ` and ${plural(others, "other conversation")}` : ""}`,
  }));
}

/** A secret has the same id wherever it stands, so one tick decides for every conversation that holds it. */
function merged(reviews: ReadonlyMap<Conversation, RedactionReview>): RedactionReview {
  const [only] = reviews.values();
  if (only && reviews.size === 1) return only;
  const items = gather<Redaction>(
    reviews,
    (review) => review.items,
    ({ id }) => id,
  );
  const warnings = gather(reviews, (review) => review.warnings, String);
  return {
    items: items.map(({ item, where }) => ({ ...item, place: `${item.place} of ${where}` })),
    warnings: warnings.map(({ item, where }) => `In ${where}: ${item}`),
  };
}

/** What an export of these conversations would redact. It is known only once every one of them has been searched. */
export function useReview(
  conversations: readonly Conversation[],
  body: RedactionInput,
): UseQueryResult<RedactionReview> {
  const { source } = usePlatform();
  return useQuery({
    // The title becomes the file's name, so a new title needs a new search.
    queryKey: ["redactions", conversations.map(({ id, title }) => [id, title]), body],
    async queryFn({ signal }) {
      const reviews = new Map<Conversation, RedactionReview>();
      for (const each of conversations)
        reviews.set(each, await source.call("reviewExport", { id: each.id, body, signal }));
      return merged(reviews);
    },
    gcTime: 0,
  });
}
