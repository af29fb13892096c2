import { SearchItem, SoughtText, Totals } from "@context-lab/analysis";
import { LIMITS } from "@context-lab/core";
import { z } from "zod";
import { Concerns } from "../shapes/list.ts";
import { page, type RouteSpec } from "./spec.ts";

const count = z.coerce.number().int().min(1).max(LIMITS.pageItems);

/** The body and the reply of a route that says one thing of each of some conversations. */
function ofEach<T>(item: z.ZodType<T>): {
  body: z.ZodType<{ ids: string[] }>;
  reply: z.ZodType<{ items: (T | null)[] }>;
} {
  return {
    body: z.strictObject({ ids: z.array(z.string()).max(LIMITS.pageItems) }),
    reply: z.object({ items: z.array(item.nullable()) }),
  };
}

export const LIST_ROUTES = {
  search: {
    method: "get",
    path: "/api/search",
    summary: "The events that hold a text, in every conversation, the newest first. `each` is the most from any one",
    query: z.object({ q: SoughtText, each: count.optional(), limit: count.optional(), after: z.string().optional() }),
    reply: page(SearchItem),
  },
  totalsOfEach: {
    method: "post",
    path: "/api/list/totals",
    summary: "The totals of each of these conversations, with its children. Null for one that cannot be read",
    ...ofEach(Totals),
  },
  sizesOfEach: {
    method: "post",
    path: "/api/list/sizes",
    summary:
      "For each of these conversations, the tokens of its rounds in at most 60 steps, each the largest of its rounds",
    ...ofEach(z.array(z.number())),
  },
  concernsOfEach: {
    method: "post",
    path: "/api/list/concerns",
    summary: "For each of these conversations, how many errors, warnings and losses it has",
    ...ofEach(Concerns),
  },
} as const satisfies Record<string, RouteSpec>;
