import type { Conversation, Event } from "@context-lab/core";
import {
  keepPreviousData,
  type QueryClient,
  type UseQueryOptions,
  type UseQueryResult,
  useQuery,
} from "@tanstack/react-query";
import { usePlatform } from "../platform.ts";
import { type ConversationList, deletedBetween, readConversations } from "./changes.ts";
import { type Overview, readOverview } from "./overview.ts";
import type { DataSource } from "./source.ts";

const EVENTS_PER_PAGE = 50;

export const CONVERSATIONS_KEY = ["conversations"];
export const overviewKey = (id: string): string[] => ["overview", id];

const rowsOf = ({ rows }: ConversationList): Conversation[] => rows;

/** An export can bring a deleted conversation back under the same ids, but shorter or redacted. So nothing of it is kept. */
function forgetConversations(client: QueryClient, conversations: readonly string[]): void {
  const requestsOf = (id: string): string[] =>
    client.getQueryData<Overview>(overviewKey(id))?.requests.map((request) => request.id) ?? [];
  const ids = new Set([...conversations, ...conversations.flatMap(requestsOf)]);
  // A hash is its key as JSON, in which an id stands between quotes at any depth.
  void client.resetQueries({ predicate: ({ queryHash }) => queryHash.split('"').some((text) => ids.has(text)) });
}

async function refreshList(client: QueryClient, source: DataSource): Promise<ConversationList> {
  const previous = client.getQueryData<ConversationList>(CONVERSATIONS_KEY);
  const list = await readConversations(source, previous);
  const deleted = deletedBetween(previous, list);
  if (deleted.length > 0)
    forgetConversations(
      client,
      deleted.map(({ id }) => id),
    );
  // A trace quotes the sub-agents of its conversation.
  if (deleted.some(({ parent }) => parent)) void client.invalidateQueries({ queryKey: ["diagnosis"] });
  return list;
}

function useListQuery<T>(select: (list: ConversationList) => T): UseQueryResult<T> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: CONVERSATIONS_KEY,
    queryFn: ({ client }) => refreshList(client, source),
    select,
    structuralSharing: false,
  });
}

/** Newest first. */
export function useConversations(): UseQueryResult<Conversation[]> {
  return useListQuery(rowsOf);
}

export function useConversationList(): ConversationList | undefined {
  return useListQuery((list) => list).data;
}

/** After a break the server may be on another store, in which the list's cursor means nothing. */
export function forgetListCursor(client: QueryClient): void {
  client.setQueryData<ConversationList>(CONVERSATIONS_KEY, (list) => list && { ...list, cursor: undefined });
}

/** This may learn that a conversation has been replaced before the list does, and must not join the rows of two copies. */
async function refreshOverview(client: QueryClient, source: DataSource, id: string): Promise<Overview> {
  const previous = client.getQueryData<Overview>(overviewKey(id));
  const overview = await readOverview(source, id, previous);
  // That also cancels this reading, and starts a whole one.
  if (previous && previous.copy !== overview.copy) forgetConversations(client, [id]);
  // A late reply may leave its call's status as it was.
  else if (previous && previous.reopenings !== overview.reopenings)
    for (const kind of ["response", "call"]) void client.invalidateQueries({ queryKey: [kind] });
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
