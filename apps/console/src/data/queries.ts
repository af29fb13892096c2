import type { Conversation, Event } from "@context-lab/core";
import {
  keepPreviousData,
  type QueryClient,
  type UseQueryOptions,
  type UseQueryResult,
  useQuery,
} from "@tanstack/react-query";
import { usePlatform } from "../platform.ts";
import { type ConversationList, readConversations } from "./changes.ts";
import { type Overview, readOverview } from "./overview.ts";
import type { DataSource } from "./source.ts";

const EVENTS_PER_PAGE = 50;

export const CONVERSATIONS_KEY = ["conversations"];
export const overviewKey = (id: string): string[] => ["overview", id];

const rowsOf = ({ rows }: ConversationList): Conversation[] => rows;

/** An export can bring a deleted conversation back under the same ids, but shorter or redacted. So nothing of it is kept. */
function forgetConversation(client: QueryClient, id: string): void {
  const overview = client.getQueryData<Overview>(overviewKey(id));
  if (!overview) return;
  const ids = new Set([id, ...overview.requests.map((request) => request.id)]);
  // A hash is its key as JSON, in which an id stands between quotes at any depth.
  void client.resetQueries({ predicate: ({ queryHash }) => queryHash.split('"').some((text) => ids.has(text)) });
}

async function refreshList(client: QueryClient, source: DataSource): Promise<ConversationList> {
  const previous = client.getQueryData<ConversationList>(CONVERSATIONS_KEY);
  const list = await readConversations(source, previous);
  const listed = new Set(list.rows.map(({ id }) => id));
  for (const { id } of previous?.rows ?? []) if (!listed.has(id)) forgetConversation(client, id);
  return list;
}

/** Newest first. */
export function useConversations(): UseQueryResult<Conversation[]> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: CONVERSATIONS_KEY,
    queryFn: ({ client }) => refreshList(client, source),
    select: rowsOf,
    structuralSharing: false,
  });
}

/** After a break the server may be on another store, in which the list's cursor means nothing. */
export function forgetListCursor(client: QueryClient): void {
  client.setQueryData<ConversationList>(CONVERSATIONS_KEY, (list) => list && { ...list, cursor: undefined });
}

/** A tab that was hidden or cut off may have missed a delete, so the list need not show that a conversation has come back. */
async function refreshOverview(client: QueryClient, source: DataSource, id: string): Promise<Overview> {
  const previous = client.getQueryData<Overview>(overviewKey(id));
  const overview = await readOverview(source, id, previous);
  // That also cancels this reading, and starts a whole one.
  if (previous && previous.copy !== overview.copy) forgetConversation(client, id);
  return overview;
}

export function useOverview(id: string): UseQueryResult<Overview> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: overviewKey(id),
    queryFn: ({ client }) => refreshOverview(client, source, id),
    structuralSharing: false,
  });
}

/** Events never change, so a page that has grown keeps those that it had. */
async function readEvents(
  client: QueryClient,
  source: DataSource,
  { id, after, limit }: { id: string; after: number; limit: number },
): Promise<Event[]> {
  const shorter = client.getQueriesData<Event[]>({ queryKey: ["events", id, after] }).map(([, events = []]) => events);
  const had = shorter.reduce((most, events) => (events.length > most.length ? events : most), []);
  if (had.length >= limit) return had;
  const query = { after: String(after + had.length), limit: limit - had.length };
  return [...had, ...(await source.call("listEvents", { id, query })).items];
}

/** The page that holds one event, of `total`. */
export function eventsQuery(source: DataSource, id: string, seq: number, total: number): UseQueryOptions<Event[]> {
  const after = seq - 1 - ((seq - 1) % EVENTS_PER_PAGE);
  const limit = Math.min(EVENTS_PER_PAGE, total - after);
  return {
    queryKey: ["events", id, after, limit],
    queryFn: ({ client }) => readEvents(client, source, { id, after, limit }),
    structuralSharing: false,
  };
}

export function useEvent(id: string, seq: number, total: number): Event | undefined {
  const { data } = useQuery({
    ...eventsQuery(usePlatform().source, id, seq, total),
    placeholderData: keepPreviousData,
  });
  return data?.find((event) => event.seq === seq);
}
