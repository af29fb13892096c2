import type { Conversation, Event, LabInfo, RequestSummary, TurnEntry } from "@context-lab/core";
import { allPages } from "@context-lab/core";
import { keepPreviousData, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { usePlatform } from "../platform.ts";
import { type GrowingList, readGrowingList } from "./growing-list.ts";

const EVENTS_PER_PAGE = 50;

export const CONVERSATIONS_KEY = ["conversations"];
export const overviewKey = (id: string): string[] => ["overview", id];

/** Newest first. */
export function useConversations(): UseQueryResult<Conversation[]> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: CONVERSATIONS_KEY,
    queryFn: async () => (await allPages((after) => source.call("listConversations", { query: { after } }))).reverse(),
  });
}

/** Enough to lay a conversation out without any of its content. */
export interface Overview {
  conversation: Conversation;
  turns: GrowingList<TurnEntry>;
  requests: GrowingList<RequestSummary>;
}

export function useOverview(id: string): UseQueryResult<Overview> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: overviewKey(id),
    queryFn: async ({ client }): Promise<Overview> => {
      const previous = client.getQueryData<Overview>(overviewKey(id));
      const [conversation, turns, requests] = await Promise.all([
        source.call("getConversation", { id }),
        readGrowingList(
          previous?.turns,
          (after) => source.call("listTurns", { id, query: { after } }),
          ({ tokens }) => tokens !== null,
        ),
        readGrowingList(
          previous?.requests,
          (after) => source.call("listRequests", { id, query: { after, replays: "true" } }),
          ({ status }) => status !== "saved",
        ),
      ]);
      return { conversation, turns, requests };
    },
  });
}

/** Loads the page that holds one event. Events never change, so only the last page is ever read again. */
export function useEvent(id: string, seq: number, total: number): Event | undefined {
  const { source } = usePlatform();
  const after = seq - 1 - ((seq - 1) % EVENTS_PER_PAGE);
  const limit = Math.min(EVENTS_PER_PAGE, total - after);
  const { data } = useQuery({
    queryKey: ["events", id, after, limit],
    queryFn: () => source.call("listEvents", { id, query: { after: String(after), limit } }),
    placeholderData: keepPreviousData,
  });
  return data?.items.find((event) => event.seq === seq);
}

export function useLabs(): UseQueryResult<LabInfo[]> {
  const { source } = usePlatform();
  return useQuery({ queryKey: ["labs"], queryFn: async () => (await source.call("listLabs")).items });
}
