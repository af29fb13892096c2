import { Comparison, SoughtText } from "@context-lab/analysis";
import { z } from "zod";
import type { RouteSpec } from "./spec.ts";

export const COMPARE_ROUTES = {
  compare: {
    method: "get",
    path: "/api/conversations/:id/compare",
    summary: "This conversation as A and `with` as B, turn by turn. `trace` follows a text through both",
    query: z.object({ with: z.string().min(1), trace: SoughtText.optional() }),
    reply: Comparison,
  },
  listSameStart: {
    method: "get",
    path: "/api/conversations/:id/same-start",
    summary: "The other conversations with the same first prompt",
    reply: z.object({ ids: z.array(z.string()) }),
  },
} as const satisfies Record<string, RouteSpec>;
