import type { Format } from "@context-lab/core";

const MINUTE = 60_000;

/** How one family of models caches. Nothing outside this table knows a model's name. */
export interface CacheRules {
  name: string;
  /** Matched against the model in the body. The first row that fits applies. */
  model: RegExp;
  /**
   * `markers`: only where the request has `cache_control`. `breakpoints`: at the latest user message or result, at the end of
   * the opening instructions, and where the request asks. `prefix`: any prefix.
   */
  writes: "markers" | "breakpoints" | "prefix";
  /** The shortest prefix that is cached, in the provider's tokens. */
  minimum: number;
  /** The provider's tokens for each of ours. */
  scale: number;
  /** Hits are rounded down to a multiple of this. */
  step: number;
  /** How many positions before a marker an entry is looked for. */
  lookback: number;
  /** How long an entry lasts when the request does not say. */
  lifetimeMs: number;
  /** The Responses member `instructions` comes after the input, and so is never cached. */
  instructionsLast?: boolean;
}

/** The day on which the table was last checked against the providers' documentation. */
export const RULES_DATE = "2026-12-25";

/** Claude's tokenizer is not public, so its scale is an estimate. */
const CLAUDE = { writes: "markers", scale: 1.2, step: 1, lookback: 20, lifetimeMs: 5 * MINUTE } as const;
const GPT = {
  writes: "breakpoints",
  minimum: 1024,
  scale: 1,
  step: 1,
  lookback: Number.POSITIVE_INFINITY,
  lifetimeMs: 30 * MINUTE,
} as const;
const ANY_PREFIX = {
  writes: "prefix",
  minimum: 0,
  scale: 1,
  step: 1,
  lookback: 0,
  lifetimeMs: Number.POSITIVE_INFINITY,
} as const;

const ANTHROPIC: readonly CacheRules[] = [
  { ...CLAUDE, name: "Anthropic, 512-token minimum", model: /(opus|fable|mythos)-5|-5[-.]5/, minimum: 512 },
  { ...CLAUDE, name: "Anthropic, 1,024-token minimum", model: /opus-4[-.]8|sonnet-(5|4[-.][56])/, minimum: 1024 },
  { ...CLAUDE, name: "Anthropic, 2,048-token minimum", model: /opus-4[-.]7/, minimum: 2048 },
  { ...CLAUDE, name: "Anthropic, 4,096-token minimum", model: /opus-4[-.][56]|haiku-4[-.]5/, minimum: 4096 },
];
const ANTHROPIC_OTHER: CacheRules = {
  ...CLAUDE,
  name: "Anthropic, 1,024-token minimum assumed",
  model: /^/,
  minimum: 1024,
};

const OPENAI: readonly CacheRules[] = [
  { ...GPT, name: "OpenAI, GPT-6.2 and later", model: /gpt-(6\.([2-9]|\d\d)|[7-9])/, instructionsLast: true },
  { ...GPT, name: "OpenAI, GPT-5.6 and later", model: /gpt-(5\.([6-9]|\d\d)|6)/ },
  // Idle entries last 5 to 10 minutes. The longer is taken, so that no expiry is claimed in doubt.
  {
    ...ANY_PREFIX,
    name: "OpenAI, before GPT-5.6",
    model: /(^|\/)(gpt-[345]|chatgpt-|o\d|codex-)/,
    minimum: 1024,
    step: 128,
    lifetimeMs: 10 * MINUTE,
  },
];
const OPENAI_OTHER: CacheRules = { ...ANY_PREFIX, name: "Unknown model, any prefix assumed", model: /^/ };

export function rulesFor(format: Format, model: string, isFixture: boolean): CacheRules {
  const isAnthropic = format === "anthropic-messages";
  if (isFixture)
    return {
      ...OPENAI_OTHER,
      name: "The fixture's simulated cache",
      ...(isAnthropic && { writes: "markers", lookback: 20 }),
    };
  return (
    (isAnthropic ? ANTHROPIC : OPENAI).find((rules) => rules.model.test(model)) ??
    (isAnthropic ? ANTHROPIC_OTHER : OPENAI_OTHER)
  );
}

/** The members whose change costs the messages their cache. `tools` says that it costs the instructions theirs too. */
export const SETTINGS: Record<Format, readonly { path: readonly string[]; keeps: "front" | "tools" | "nothing" }[]> = {
  "anthropic-messages": [
    { path: ["speed"], keeps: "tools" },
    { path: ["tool_choice"], keeps: "front" },
    { path: ["thinking"], keeps: "front" },
    { path: ["output_config", "effort"], keeps: "front" },
  ],
  "openai-chat": [
    { path: ["reasoning_effort"], keeps: "nothing" },
    { path: ["prompt_cache_key"], keeps: "nothing" },
  ],
  "openai-responses": [
    { path: ["reasoning", "effort"], keeps: "nothing" },
    { path: ["prompt_cache_key"], keeps: "nothing" },
  ],
};

/** The lifetimes that a request can ask for. */
export const LIFETIMES: Readonly<Record<string, number>> = {
  "5m": 5 * MINUTE,
  "30m": 30 * MINUTE,
  "1h": 60 * MINUTE,
  "12h": 720 * MINUTE,
  "24h": 1440 * MINUTE,
};

/** Claude Code opens its instructions with a line that changes on each call. Only Anthropic's own API takes it out. */
export const ATTRIBUTION = { opens: "x-anthropic-billing-header:", ignoredAt: /^(https:\/\/api\.anthropic\.com|)$/ };
