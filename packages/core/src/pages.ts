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
