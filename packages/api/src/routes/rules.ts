import { HeldRuleFile, Outcome, RuleFileText, RuleTrace, SoughtText } from "@context-lab/analysis";
import { z } from "zod";
import { listing, type RouteSpec } from "./spec.ts";

export const RULE_ROUTES = {
  listRuleFiles: {
    method: "get",
    path: "/api/conversations/:id/rule-files",
    summary: "Each version of each rule file that the conversation or its sub-agents hold, with its text",
    ...listing(HeldRuleFile),
  },
  traceRules: {
    method: "post",
    path: "/api/conversations/:id/rules",
    summary: "Follows each rule of a file's `text` through every round, with those of sub-agents",
    body: z.strictObject({ text: RuleFileText }),
    reply: RuleTrace,
  },
  expectText: {
    method: "get",
    path: "/api/conversations/:id/expect",
    summary: "What `check --expect` says of a text",
    query: z.object({ q: SoughtText }),
    reply: Outcome,
  },
} as const satisfies Record<string, RouteSpec>;
