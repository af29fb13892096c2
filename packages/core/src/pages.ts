import { LIMITS } from "./limits.ts";
export interface Page<T> {
  items: T[];
  next: string | null;
}

/** Every item of a list, from its start or from the cursor `from`. */
export async function allPages<T>(read: (after: string | undefined) => Promise<Page<T>>, from?: string): Promise<T[]> {
  const pages: T[][] = [];
  for (let after: string | null | undefined = from; after !== null; ) {
    const page = await read(after);
    pages.push(page.items);
    after = page.next;
  }
  return pages.flat();
}

export interface PageQuery {
  limit?: number | undefined;
  after?: string | undefined;
}

/** A list that is read whole is paged by position. */
export function pageOf<T>(all: readonly T[], { limit = LIMITS.pageItems, after = "0" }: PageQuery): Page<T> {
  const end = Number(after) + limit;
  return { items: all.slice(Number(after), end), next: end < all.length ? String(end) : null };
}
