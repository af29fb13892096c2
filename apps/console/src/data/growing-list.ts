import type { Page } from "@context-lab/core";

export interface GrowingList<T> {
  items: T[];
  /** How many leading items can no longer change, and the cursor that follows them. */
  settled: number;
  cursor: string | undefined;
}

/** Reads every page of a list that only grows, skipping the pages that were already final last time. */
export async function readGrowingList<T>(
  previous: GrowingList<T> | undefined,
  readPage: (after: string | undefined) => Promise<Page<T>>,
  isFinal: (item: T) => boolean,
): Promise<GrowingList<T>> {
  let { settled = 0, cursor } = previous ?? {};
  const items = previous?.items.slice(0, settled) ?? [];
  for (let after = cursor; ; ) {
    const page = await readPage(after);
    const followsSettled = settled === items.length;
    items.push(...page.items);
    if (page.next === null) return { items, settled, cursor };
    after = page.next;
    if (followsSettled && page.items.every(isFinal)) [settled, cursor] = [items.length, after];
  }
}
