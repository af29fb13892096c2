import { InferredLiveView, RequestFile, RequestFiles } from "@context-lab/analysis";
import { z } from "zod";
import type { RouteSpec } from "./spec.ts";

export const FILE_ROUTES = {
  getRequestFiles: {
    method: "get",
    path: "/api/requests/:id/files",
    summary:
      "The files that a request holds, whole, in part or stale, and those that it once held. Inferred from tool calls",
    reply: RequestFiles,
  },
  getRequestFile: {
    method: "get",
    path: "/api/requests/:id/file",
    summary: "One of those files as the model saw it: each copy, and what has changed since",
    query: z.object({ path: z.string().min(1) }),
    reply: RequestFile,
  },
  getLiveView: {
    method: "get",
    path: "/api/requests/:id/live-view",
    summary: "The agent's plan at the time of a request, and what its harness injected. Inferred from calls and marks",
    reply: InferredLiveView,
  },
} as const satisfies Record<string, RouteSpec>;
