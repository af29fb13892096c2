import {
  BisectInput,
  BisectResult,
  CacheRow,
  Finding,
  ModelTerms,
  PriceFile,
  PriceInput,
  SoughtText,
  Trace,
  Visibility,
} from "@context-lab/analysis";
import { z } from "zod";
import { KnownPieces, pieces } from "../shapes/changes.ts";
import { listing, type RouteSpec } from "./spec.ts";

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
    ...listing(Visibility),
  },
  listFindings: {
    method: "get",
    path: "/api/conversations/:id/findings",
    summary: "Faults in what the model was sent, in the order of the requests",
    ...listing(Finding),
  },
  findingChanges: {
    method: "post",
    path: "/api/conversations/:id/findings/changes",
    summary:
      "All findings, in pieces, without the quotes of losses. A piece whose digest is `known` comes without its items",
    body: KnownPieces,
    reply: pieces(Finding),
  },
  listCache: {
    method: "get",
    path: "/api/conversations/:id/cache",
    summary: "For each round with bytes or a usage: what was eligible, what was reported, its cost, and any break",
    ...listing(CacheRow),
  },
  cacheChanges: {
    method: "post",
    path: "/api/conversations/:id/cache/changes",
    summary: "All rows of the cache, in pieces. A piece whose digest is `known` comes without its items",
    body: KnownPieces,
    reply: pieces(CacheRow),
  },
  bisect: {
    method: "post",
    path: "/api/requests/:id/bisect",
    summary: "Finds by replays a smallest set of earlier turns whose answer holds a text. Hanging up cancels it",
    body: BisectInput,
    reply: BisectResult,
  },
  getPrices: { method: "get", path: "/api/prices", summary: "The user's own price table", reply: PriceFile },
  savePrices: {
    method: "put",
    path: "/api/prices",
    summary: "Checks a price table and saves it. Its entries take the place of the built-in prices",
    body: PriceFile,
    reply: PriceFile,
  },
  getModelTerms: {
    method: "get",
    path: "/api/prices/model",
    summary: "A model's price and context window. Each is null where it is not known",
    query: z.object({ model: z.string().min(1) }),
    reply: ModelTerms,
  },
  setPrice: {
    method: "put",
    path: "/api/prices/model",
    summary: "Sets one model's price in the user's table",
    body: PriceInput,
    reply: PriceFile,
  },
} as const satisfies Record<string, RouteSpec>;
