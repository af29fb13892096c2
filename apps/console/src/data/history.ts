import type { EventHead, HistoryDrop } from "@context-lab/analysis";
import type { Event, Range } from "@context-lab/core";
import {
  keepPreviousData,
  type QueryClient,
  type UseQueryOptions,
  type UseQueryResult,
  useQuery,
  useQueryClient,
} from "@tanstack/react-query";
import { useEffect } from "react";
import { usePlatform } from "../platform.ts";
import { eventsQuery } from "./queries.ts";
import type { DataSource } from "./source.ts";
import { useList } from "./use-route.ts";

const HEADS_PER_PAGE = 500;

/** A conversation, and how many events it has. */
export interface Events {
  id: string;
  total: number;
}

/** Heads never change, so a page that has grown keeps those that it had. */
function headsQuery(source: DataSource, { id, total }: Events, seq: number): UseQueryOptions<EventHead[]> {
  const after = seq - 1 - ((seq - 1) % HEADS_PER_PAGE);
  const limit = Math.min(HEADS_PER_PAGE, total - after);
  return {
    queryKey: ["heads", id, after, limit],
    async queryFn({ client }) {
      const pages = client.getQueriesData<EventHead[]>({ queryKey: ["heads", id, after] });
      const had = pages.reduce<EventHead[]>((most, [, page = []]) => (page.length > most.length ? page : most), []);
      if (had.length >= limit) return had;
      const query = { after: String(after + had.length), limit: limit - had.length };
      return [...had, ...(await source.call("listEventHeads", { id, query })).items];
    },
    structuralSharing: false,
  };
}

/** One page after the other, so that a long range leaves the browser's connections free. */
async function readRange<T extends { seq: number }>(
  client: QueryClient,
  pageAt: (seq: number) => UseQueryOptions<T[]>,
  { from, to }: Range,
): Promise<T[]> {
  const items: T[] = [];
  for (let next = from; next <= to; next = from + items.length) {
    const page = (await client.fetchQuery(pageAt(next))).filter(({ seq }) => seq >= next && seq <= to);
    if (page.length === 0) break;
    items.push(...page);
  }
  return items;
}

/** While a range grows, what was read of it stays. */
export function useEventHeads(events: Events, range: Range | null): UseQueryResult<EventHead[]> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: ["heads in", events.id, range],
    enabled: range !== null,
    queryFn: ({ client }) => (range ? readRange(client, (seq) => headsQuery(source, events, seq), range) : []),
    placeholderData: keepPreviousData,
    structuralSharing: false,
  });
}

export function useEvents({ id, total }: Events, range: Range | null): UseQueryResult<Event[]> {
  const { source } = usePlatform();
  const client = useQueryClient();
  const pageAt = (seq: number): UseQueryOptions<Event[]> => eventsQuery(source, id, seq, total);
  // A row that scrolls into view has its whole height at once if its page is at hand.
  const atHand = (): Event[] | undefined => {
    const page = range && client.getQueryData<Event[]>(pageAt(range.from).queryKey);
    const found = page?.filter(({ seq }) => range && seq >= range.from && seq <= range.to);
    return found?.at(-1)?.seq === range?.to ? found : undefined;
  };
  return useQuery({
    queryKey: ["events in", id, range],
    enabled: range !== null,
    queryFn: () => (range ? readRange(client, pageAt, range) : []),
    initialData: atHand,
    placeholderData: range ? keepPreviousData : undefined,
    structuralSharing: false,
  });
}

/** Gives an event if its page has been read. */
export function useLoadedEvents({ id, total }: Events): (seq: number) => Event | undefined {
  const { source } = usePlatform();
  const client = useQueryClient();
  return (seq) =>
    client.getQueryData<Event[]>(eventsQuery(source, id, seq, total).queryKey)?.find((event) => event.seq === seq);
}

const READ_AHEAD_EVENTS = 25;
const READ_AHEAD_AFTER_MS = 150;

/** Reads the events on either side of those on screen, so that rows have their heights before they are scrolled to. */
export function useEventsAround({ id, total }: Events, { from, to }: Range): void {
  const { source } = usePlatform();
  const client = useQueryClient();
  useEffect(() => {
    const timer = setTimeout(() => {
      for (const seq of [from - READ_AHEAD_EVENTS, to + READ_AHEAD_EVENTS])
        if (seq >= 1 && seq <= total) void client.prefetchQuery(eventsQuery(source, id, seq, total));
    }, READ_AHEAD_AFTER_MS);
    return () => clearTimeout(timer);
  }, [client, source, id, total, from, to]);
}

const NO_DROPS: HistoryDrop[] = [];

/** Every compaction and rewind is among the turn index's `landmarks`, so the list is read again only when those grow. */
export function useHistoryDrops(id: string, landmarks: number): HistoryDrop[] | undefined {
  const { data } = useList("listHistoryDrops", { id }, { queryKey: ["drops", id, landmarks], enabled: landmarks > 0 });
  return landmarks > 0 ? data : NO_DROPS;
}
