import { LIMITS } from "@context-lab/core";
import { z } from "zod";
import { TraceVerdict } from "../shapes.ts";

export const RuleFileText = z.string().max(LIMITS.ruleFileBytes);

/** A rule file as a conversation holds it. A file that changed is listed once for each version. */
export const HeldRuleFile = z.object({ name: z.string(), text: z.string(), conversation: z.string(), event: z.int() });
export type HeldRuleFile = z.infer<typeof HeldRuleFile>;

/** Requests in a row that did the same with a rule, by their numbers. */
export const RuleRun = z.object({
  from: z.int(),
  to: z.int(),
  verdict: TraceVerdict,
  /** Another form of the rule that they hold. With the verdict `sent`, they hold both. */
  variant: z.string().nullable(),
});
export type RuleRun = z.infer<typeof RuleRun>;

/** The conversation itself, or one of its sub-agents. */
export const RuleReader = z.object({
  conversation: z.string(),
  title: z.string(),
  isSubAgent: z.boolean(),
  /** The ids of its rounds. */
  requests: z.array(z.string()),
  /** For each rule, runs that cover all its requests. */
  runs: z.array(z.array(RuleRun)),
  /** The numbers of the requests that hold two versions of the file. */
  twoVersions: z.array(z.int()),
});
export type RuleReader = z.infer<typeof RuleReader>;

export const RuleNote = z.object({
  kind: z.enum(["never-sent", "both-forms", "two-versions", "other-form", "dropped", "unknown"]),
  message: z.string(),
  conversation: z.string(),
  request: z.string(),
  /** The first rule that it is about. */
  rule: z.string(),
});
export type RuleNote = z.infer<typeof RuleNote>;

export const RuleTrace = z
  .object({
    rules: z.array(z.object({ text: z.string(), line: z.int(), heading: z.string().nullable() })),
    /** The conversation comes first. Side jobs need no rules, and are left out. */
    readers: z.array(RuleReader),
    /** What is amiss, in sentences. */
    notes: z.array(RuleNote),
  })
  .meta({ id: "RuleTrace" });
export type RuleTrace = z.infer<typeof RuleTrace>;

/** What a person wants to know of a run, in one word. */
export type RuleState = "sent" | "both-forms" | "other-form" | "dropped" | "not-sent" | "unknown";

export function ruleStateOf({ verdict, variant }: Pick<RuleRun, "verdict" | "variant">): RuleState {
  switch (verdict) {
    case "sent":
      return variant === null ? "sent" : "both-forms";
    case "suspect":
      return variant === null ? "unknown" : "both-forms";
    case "unknown":
      return "unknown";
    case "not-yet":
      return variant === null ? "not-sent" : "other-form";
    case "left-out":
    case "altered":
      return variant === null ? "dropped" : "other-form";
  }
}

export const RULE_STATE_WORDS: Record<RuleState, string> = {
  sent: "sent",
  "both-forms": "sent in two forms",
  "other-form": "only in another form",
  dropped: "dropped",
  "not-sent": "not sent",
  unknown: "unknown",
};
