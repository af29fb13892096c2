import { ContextDrop, Loss } from "@context-lab/analysis";
import { z } from "zod";
import { KnownPieces, pieces } from "../shapes/changes.ts";
import { paging, type RouteSpec } from "./spec.ts";

export const LOSS_ROUTES = {
  listLosses: {
    method: "get",
    path: "/api/conversations/:id/losses",
    summary: "The sentences, rules, files and values that dropped out of the requests, the most telling first",
    query: z.object(paging),
    reply: z.object({
      items: z.array(Loss),
      next: z.string().nullable(),
      /** On all pages. */
      total: z.int(),
      /** The requests of which it cannot be known what they lost. */
      unknown: z.array(z.object({ request: z.string(), reason: z.string() })),
    }),
  },
  dropChanges: {
    method: "post",
    path: "/api/conversations/:id/drops/changes",
    summary:
      "Each compaction or drop with its losses, in pieces. A piece whose digest is `known` comes without its items",
    body: KnownPieces,
    reply: pieces(ContextDrop),
  },
} as const satisfies Record<string, RouteSpec>;
