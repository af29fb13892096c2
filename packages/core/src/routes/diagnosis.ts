import { z } from "zod";
import {
  BisectInput,
  BisectResult,
  CacheRow,
  Finding,
  PriceFile,
  SoughtText,
  Trace,
  Visibility,
} from "../diagnosis.ts";
import { page, paging, type RouteSpec } from "./spec.ts";

export const DIAGNOSIS_ROUTES = {
  trace: {
    method: "get",
    path: "/api/conversations/:id/trace",
    summary: "Follows a text through every round. The sentence and the remedy are about `request`, or the last round",
    query: z.object({ q: SoughtText, request: z.string().optional() }),
    reply: Trace,
  },
  listVisibility: {
    method: "get",
    path: "/api/conversations/:id/visibility",
    summary: "What each round held of each turn",
    query: z.object(paging),
    reply: page(Visibility),
  },
  listFindings: {
    method: "get",
    path: "/api/conversations/:id/findings",
    summary: "Faults in what the model was sent, in the order of the requests",
    query: z.object(paging),
    reply: page(Finding),
  },
  listCache: {
    method: "get",
    path: "/api/conversations/:id/cache",
    summary: "For each exact round: what was eligible, what was reported, its cost, and any break",
    query: z.object(paging),
    reply: page(CacheRow),
  },
  bisect: {
    method: "post",
    path: "/api/requests/:id/bisect",
    summary: "Finds by replays a smallest set of earlier turns whose answer holds a text. Hanging up cancels it",
    body: BisectInput,
    reply: BisectResult,
  },
  getPrices: { method: "get", path: "/api/prices", summary: "The price table", reply: PriceFile },
  savePrices: {
    method: "put",
    path: "/api/prices",
    summary: "Checks a price table and saves it. An empty one brings back the built-in table",
    body: PriceFile,
    reply: PriceFile,
  },
} as const satisfies Record<string, RouteSpec>;
