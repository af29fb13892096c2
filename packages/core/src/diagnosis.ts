import { z } from "zod";
import { LIMITS } from "./limits.ts";
import { Range } from "./ranges.ts";
import { Selection, TurnDecision } from "./selection.ts";

export const SoughtText = z
  .string()
  .max(LIMITS.soughtChars)
  .refine((text) => text.trim() !== "", "is empty; give the text to look for");

export const TraceVerdict = z.enum(["not-yet", "sent", "left-out", "altered", "suspect", "unknown"]);
export type TraceVerdict = z.infer<typeof TraceVerdict>;

export const Trace = z
  .object({
    /** The events that hold the text. */
    events: z.array(z.int()),
    /** One verdict for each round, in order. */
    requests: z.array(z.object({ id: z.string(), verdict: TraceVerdict })),
    /** The first request that lacks the text after one that had it. */
    droppedAt: z.string().nullable(),
    /** The whole account, in a sentence. */
    reason: z.string(),
    /** The replay that puts the text back into the request that was asked about. */
    remedy: z.object({ request: z.string(), selection: Selection, label: z.string() }).nullable(),
  })
  .meta({ id: "Trace" });
export type Trace = z.infer<typeof Trace>;

/** One column of the visibility grid. */
export const Visibility = z.object({
  request: z.string(),
  turns: z.array(TurnDecision),
  /** The events that it lacks from the turns that it holds, its own included. */
  missing: z.array(Range),
});
export type Visibility = z.infer<typeof Visibility>;

export const BreakCause = z.enum([
  "system-changed",
  "tools-changed",
  "tools-reordered",
  "keys-reordered",
  "history-edited",
  "history-dropped",
  "model-changed",
  "settings-changed",
  "expired",
]);
export type BreakCause = z.infer<typeof BreakCause>;

export const CacheBreak = z.object({
  cause: BreakCause,
  /** The request that it is compared with. */
  against: z.string(),
  /** The first block that differs: its index in the manifest and its place in the body. Null when no block does. */
  block: z.int().nullable(),
  path: z.string().nullable(),
  events: z.array(z.int()),
  /** Estimated tokens that could have been read from the cache without it. */
  lost: z.int(),
  detail: z.string(),
  evidence: z.string(),
});
export type CacheBreak = z.infer<typeof CacheBreak>;

export const CacheRow = z.object({
  request: z.string(),
  /** The name of the rules that it was judged by. */
  rules: z.string(),
  /** These two are our estimates, and are made without looking at any usage. */
  tokens: z.int(),
  eligible: z.int(),
  /** These three are as the provider reported them. */
  input: z.number().nullable(),
  read: z.number().nullable(),
  written: z.number().nullable(),
  /** In US dollars. Null where the price or the usage is not known. */
  cost: z.number().nullable(),
  break: CacheBreak.nullable(),
});
export type CacheRow = z.infer<typeof CacheRow>;

export const SEVERITIES = {
  "orphan-result": "error",
  "unanswered-call": "error",
  "mangled-content": "error",
  "duplicate-history": "error",
  "server-truncation": "error",
  "stale-file": "error",
  "cache-break": "warning",
  "truncated-content": "warning",
  "reasoning-lost": "warning",
  compaction: "warning",
  "dropped-turn": "info",
} as const;
export type FindingKind = keyof typeof SEVERITIES;

export const Severity = z.enum(["error", "warning", "info"]);
export type Severity = z.infer<typeof Severity>;

export const Finding = z
  .object({
    kind: z.enum(Object.keys(SEVERITIES) as FindingKind[]),
    cause: BreakCause.optional(),
    severity: Severity,
    request: z.string(),
    message: z.string(),
    /** A quotation or the figures that show it. */
    evidence: z.string(),
    remedy: z.string(),
    events: z.array(z.int()),
    /** The console's path to it. */
    link: z.string(),
    /** Equal for findings that repeat one another. */
    group: z.string(),
  })
  .meta({ id: "Finding" });
export type Finding = z.infer<typeof Finding>;

export const BisectInput = z.strictObject({
  answerHas: SoughtText,
  model: z.string().optional(),
  maxCalls: z.int().min(1).max(LIMITS.bisectCalls).optional(),
});
export type BisectInput = z.infer<typeof BisectInput>;

export const BisectResult = z.object({
  /** Null when no set that was tried gives the text. */
  turns: z.array(z.int()).nullable(),
  calls: z.int(),
  maxCalls: z.int(),
  /** No turn of the set can be left out. False when the search ended early. */
  minimal: z.boolean(),
  /** The replay of that set. */
  request: z.string().nullable(),
  message: z.string(),
});
export type BisectResult = z.infer<typeof BisectResult>;

const dollars = z.number().min(0);

/** US dollars for a million tokens, by model. A cache price that is not given is that of the input. */
export const Prices = z.record(
  z.string(),
  z.strictObject({
    input: dollars,
    output: dollars,
    cacheRead: dollars.optional(),
    cacheWrite: dollars.optional(),
    cacheWriteHour: dollars.optional(),
  }),
);
export type Prices = z.infer<typeof Prices>;

export const PriceFile = z.strictObject({ yaml: z.string().max(LIMITS.agentChars) });
