import { EventHead, HistoryDrop } from "@context-lab/analysis";
import { listing, type RouteSpec } from "./spec.ts";

export const HISTORY_ROUTES = {
  listEventHeads: {
    method: "get",
    path: "/api/conversations/:id/event-heads",
    summary:
      "Each event without its content: its kind, what a call does, whether a result failed or was cut, and its tokens",
    ...listing(EventHead),
  },
  listHistoryDrops: {
    method: "get",
    path: "/api/conversations/:id/history-drops",
    summary: "The compactions and rewinds, each with the events that it takes out of later requests",
    ...listing(HistoryDrop),
  },
} as const satisfies Record<string, RouteSpec>;
