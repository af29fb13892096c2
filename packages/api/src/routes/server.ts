import { UpstreamInfo } from "@context-lab/core";
import { z } from "zod";
import { WorkerInfo } from "../shapes/conversations.ts";
import { Install } from "../shapes/list.ts";
import { listing, type RouteSpec } from "./spec.ts";

export const SERVER_ROUTES = {
  health: {
    method: "get",
    path: "/api/health",
    summary:
      "Says that the server is up and can read its database. If it cannot, the status is 503 and `error` has the cause",
    reply: z.object({ ok: z.boolean(), version: z.string() }),
  },
  changes: {
    method: "get",
    path: "/api/changes",
    summary:
      "Streams a `change` event, with a JSON list of conversation ids, whenever any process writes, and an `arriving` event with the text so far of each streaming reply",
    reply: "text/event-stream",
  },
  getInstall: {
    method: "get",
    path: "/api/install",
    summary: "The command line that runs this install on this store",
    reply: Install,
  },
  listWorkers: {
    method: "get",
    path: "/api/workers",
    summary: "The workers that are up. Where `queued` is false, this server runs turns itself",
    reply: z.object({ items: z.array(WorkerInfo), next: z.null(), queued: z.boolean() }),
  },
  listUpstreams: {
    method: "get",
    path: "/api/upstreams",
    summary: "The providers that the proxy and the lab can reach",
    ...listing(UpstreamInfo),
  },
  addUpstream: {
    method: "post",
    path: "/api/upstreams",
    summary: "Gives an address a name of its own until the server stops",
    body: z.strictObject({ url: z.string() }),
    reply: UpstreamInfo,
  },
} as const satisfies Record<string, RouteSpec>;
