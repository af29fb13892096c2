import { ContentItem, Contents, Stacks } from "@context-lab/analysis";
import { z } from "zod";
import { KnownPieces, pieces } from "../shapes/changes.ts";
import type { RouteSpec } from "./spec.ts";

export const CONTENTS_ROUTES = {
  getContents: {
    method: "get",
    path: "/api/requests/:id/contents",
    summary: "What a request is made of, by kind and name. The items that are not `unknown` add up to its tokens",
    reply: Contents,
  },
  contentChanges: {
    method: "post",
    path: "/api/requests/:id/contents/changes",
    summary: "The same with its items in pieces, oldest first. A piece whose digest is `known` comes without its items",
    body: KnownPieces,
    reply: Contents.omit({ items: true }).and(pieces(ContentItem)),
  },
  getStacks: {
    method: "get",
    path: "/api/conversations/:id/stacks",
    summary: "The tokens of each round by group of content, after the first `skip` rounds. A round's row never changes",
    query: z.object({ skip: z.coerce.number().int().min(0).optional() }),
    reply: Stacks,
  },
} as const satisfies Record<string, RouteSpec>;
