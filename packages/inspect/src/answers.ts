import { pageOf, type RouteName, type RouteQuery, type RouteReply, withText } from "@context-lab/core";
import type { Diagnoser } from "./diagnoses.ts";
import { listFiles, listProjects, listSources, readCommit } from "./published-work.ts";
import { listCache, listFindings, listVisibility, trace } from "./reports.ts";
import { requestManifest } from "./requests.ts";

export type Answers<Names extends RouteName> = {
  [N in Names]: (call: { id: string; query: RouteQuery<N> }) => Promise<RouteReply<N>>;
};

type Reading =
  | "listConversations"
  | "getConversation"
  | "listTurns"
  | "getOutline"
  | "listEvents"
  | "listRequests"
  | "getRequest"
  | "listBookmarks"
  | "listSources"
  | "listFiles"
  | "listProjects"
  | "getCommit"
  | "trace"
  | "listVisibility"
  | "listFindings"
  | "listCache";

/** The routes that only read, and answer in JSON. The server and an exported file both answer them with this. */
export function readingAnswers(inspector: Diagnoser): Answers<Reading> {
  const { store } = inspector;
  return {
    listConversations: ({ query }) => store.listConversations(query),
    getConversation: ({ id }) => store.getConversation(id),
    listTurns: ({ id, query }) => store.listTurns(id, query),
    getOutline: ({ id, query }) => store.outline(id, query),
    async listEvents({ id, query }) {
      const { items, next } = await store.listEvents(id, query);
      return { items: items.map(withText), next };
    },
    listRequests: ({ id, query }) => store.listRequests(id, { ...query, replays: query.replays === "true" }),
    getRequest: ({ id }) => requestManifest(inspector, id),
    listBookmarks: async ({ id, query }) => pageOf(await store.listBookmarks(id), query),

    listSources: async ({ id, query }) => pageOf(await listSources(inspector, id), query),
    listFiles: async ({ id, query }) => pageOf(await listFiles(inspector, id, query.ref, query.upTo), query),
    listProjects: async ({ id, query }) => pageOf(await listProjects(inspector, id), query),
    getCommit: ({ id, query }) => readCommit(inspector, id, query.oid),

    trace: ({ id, query }) => trace(inspector, id, query.q, query.request),
    listVisibility: async ({ id, query }) => pageOf(await listVisibility(inspector, id), query),
    listFindings: async ({ id, query }) => pageOf(await listFindings(inspector, id), query),
    listCache: async ({ id, query }) => pageOf(await listCache(inspector, id), query),
  };
}
