export type PageKind = "text" | "coverage" | "examination" | "stack" | "losses";

/** What was derived from the items `first` to `last` of a conversation. Its pages of one kind follow on from item 1. */
export interface DerivedPage<T> {
  first: number;
  last: number;
  value: T;
}

/**
 * Where derived data is kept between processes. It may lack anything at any time, and what it does give was made by this
 * very code. A `key` names a conversation for as long as that is not deleted.
 */
export interface DerivedRecords {
  keyOf(conversation: string): Promise<number>;
  /** The pages from the one that starts at item `from`. */
  pages<T>(kind: PageKind, key: number, from?: number): Promise<DerivedPage<T>[]>;
  pagesOfEach<T>(kind: PageKind, conversations: readonly string[]): Promise<Map<string, DerivedPage<T>[]>>;
  lastPage<T>(kind: PageKind, key: number): Promise<DerivedPage<T> | undefined>;
  /** The pages take the place of all from the first of them on. */
  putPages(kind: PageKind, key: number, pages: readonly DerivedPage<unknown>[]): Promise<void>;
  /** Only those of conversations that have not changed since. */
  tallies<T>(conversations: readonly string[]): Promise<Map<string, T>>;
}

/** One conversation's place among the derived records. */
export interface DerivedPlace {
  records: DerivedRecords;
  key: number;
}
