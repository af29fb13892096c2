import { LIMITS, type Page, type PageQuery } from "@context-lab/core";

/** Fetches one row more than asked for, to learn whether another page follows. */
export async function readPage<Row, Item>(
  { limit = LIMITS.pageItems, after }: PageQuery,
  fetch: (after: number, limit: number) => Promise<Row[]>,
  cursorOf: (row: Row) => number,
  toItems: (rows: Row[]) => Item[] | Promise<Item[]>,
): Promise<Page<Item>> {
  const rows = await fetch(after === undefined ? -1 : Number(after), limit + 1);
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return { items: await toItems(rows.slice(0, limit)), next: last ? String(cursorOf(last)) : null };
}
