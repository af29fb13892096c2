import { SplitTotals } from "@context-lab/analysis";
import type { RouteSpec } from "./spec.ts";

export const COST_ROUTES = {
  getTotals: {
    method: "get",
    path: "/api/conversations/:id/totals",
    summary: "Its requests, tokens, peak and cost, with its sub-agents and side calls, and the share of each",
    reply: SplitTotals,
  },
} as const satisfies Record<string, RouteSpec>;
