import type { SearchItem } from "@context-lab/analysis";
import { type Conversation, messageOf } from "@context-lab/core";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { usePlatform } from "../platform.ts";
import { deletedBetween } from "./changes.ts";
import { useConversationList } from "./queries.ts";

/** The list shows a few places in each conversation. The conversation's trace has them all. */
export const HITS_OF_EACH = 5;
/** The first page is short, so that it comes soon. */
const PAGE_ITEMS = { first: 100, later: 500 };

interface Run {
  text: string;
  /** By conversation. */
  hits: ReadonlyMap<string, SearchItem[]>;
  isDone: boolean;
  failure?: string;
  /** The list as it was when the search began. */
  among?: readonly Conversation[];
}

export interface Search extends Run {
  /** The store has changed since the search began. */
  isOutdated: boolean;
  again(): void;
}

const NOT_BEGUN: Run = { text: "", hits: new Map(), isDone: false };

/** Searches the whole store, page after page. Another text, or leaving the page, cancels it. */
export function useSearch(text: string, all: readonly Conversation[]): Search {
  const { source } = usePlatform();
  const [run, setRun] = useState(NOT_BEGUN);
  const [attempt, setAttempt] = useState(0);
  const search = useEffectEvent(async (q: string, signal: AbortSignal): Promise<void> => {
    setRun({ ...NOT_BEGUN, text: q, among: all });
    for (let after: string | null | undefined; after !== null; ) {
      const query = { q, after, each: HITS_OF_EACH, limit: after ? PAGE_ITEMS.later : PAGE_ITEMS.first };
      const { items, next } = await source.call("search", { query, signal });
      signal.throwIfAborted();
      setRun((before) => {
        const hits = new Map(before.hits);
        for (const item of items) hits.set(item.conversation, [...(hits.get(item.conversation) ?? []), item]);
        return { ...before, hits, isDone: next === null };
      });
      after = next;
    }
  });
  // biome-ignore lint/correctness/useExhaustiveDependencies: each new attempt searches again.
  useEffect(() => {
    if (text === "") return setRun(NOT_BEGUN);
    const stop = new AbortController();
    search(text, stop.signal).catch((error: unknown) => {
      if (!stop.signal.aborted) setRun((before) => ({ ...before, isDone: true, failure: messageOf(error) }));
    });
    return () => stop.abort();
  }, [text, attempt]);
  const list = useConversationList();
  const earlierList = useRef(list);
  // An export can bring a deleted conversation back under its id, but redacted. So its excerpts go when it does.
  useEffect(() => {
    if (!list) return;
    const deleted = new Set(deletedBetween(earlierList.current, list).map(({ id }) => id));
    const listed = new Set(list.rows.flatMap(({ id }) => (deleted.has(id) ? [] : [id])));
    earlierList.current = list;
    setRun((before) => {
      const kept = [...before.hits].filter(([id]) => listed.has(id));
      return kept.length === before.hits.size ? before : { ...before, hits: new Map(kept) };
    });
  }, [list]);

  const current = run.text === text ? run : NOT_BEGUN;
  return {
    ...current,
    isDone: text === "" || current.isDone,
    isOutdated: current.isDone && current.among !== all,
    again: () => setAttempt(attempt + 1),
  };
}
