import { type Event, figure, plural, type RequestSummary } from "@context-lab/core";
import { type CacheRules, CODECS } from "@context-lab/formats";
import { LRUCache } from "lru-cache";
import type { CacheBreak } from "../shapes.ts";
import type { Why } from "./causes.ts";
import { modelOf } from "./cost.ts";
import { type Figures, reportedFigures, savingOf } from "./misses.ts";
import type { PriceList } from "./prices.ts";

// Misses as the reported usage shows them, for requests whose bytes are not known or give no reason.

/** Providers round what they cache, and agents rebuild a little at the end of each request. Fewer tokens than this are no miss. */
const SMALLEST_MISS = 1024;
const MINUTE = 60_000;

/** A request whose reply reported its use of the cache. */
interface Reported extends Figures {
  request: RequestSummary;
  model: string;
  rules: CacheRules;
}

/** A long log asks for the same rules tens of thousands of times. */
const knownRules = new LRUCache<string, CacheRules>({ max: 100 });

/** The rules of a request's model, whatever the request itself asks for. */
export function rulesOf(request: RequestSummary): CacheRules {
  const { model } = modelOf(request);
  const key = `${request.format} ${model}`;
  const rules = knownRules.get(key) ?? CODECS[request.format].cache.rulesFor(model, {});
  knownRules.set(key, rules);
  return rules;
}

/** A provider that caches at markers reports all that it keeps. Any other keeps the whole input. */
function cachedBy({ input, read, written, rules }: Reported): number {
  return rules.writes === "markers" ? read + (written ?? 0) : input - (input % rules.step);
}

/** How long a request's entry lasts at most. Only its billing can show that it asked for less than the longest lifetime. */
function lifetimeOf({ request: { usage }, rules }: Reported): number | null {
  const counts = usage?.billing?.charges[0]?.counts;
  if (rules.writes !== "markers" || usage?.billing?.unsplitWrites) return null;
  if (counts?.cacheWriteHour) return 60 * MINUTE;
  return counts?.cacheWrite ? rules.lifetimeMs : null;
}

function amendmentCause(event: Event, upTo: number): Why | null {
  if (event.type === "history.compacted")
    return {
      cause: "compaction",
      detail: "A compaction replaced the history, so all that follows the instructions was cached anew",
      evidence: `Event ${event.seq} is a compaction`,
      remedy: "None is needed: the shorter history makes each later request cheaper.",
    };
  if (event.type === "history.rewound" && event.drops.from <= upTo)
    return {
      cause: "rewind",
      detail: "The conversation went back to an earlier point",
      evidence: `Event ${event.seq} takes out events ${event.drops.from} to ${event.drops.to}`,
      remedy: "Go back sooner, while the entry for that point still lasts.",
    };
  if (event.type === "message.revised" && event.of <= upTo)
    return {
      cause: "history-edited",
      detail: "An earlier message was rewritten",
      evidence: `Event ${event.seq} revises event ${event.of}: ${event.reason}`,
      remedy: "Leave earlier messages as they were sent, or change many at once.",
    };
  return null;
}

/** Goes through one conversation's rounds in order, and holds what each read against what the round before had cached. */
export class ReportedMisses {
  private readonly prices: PriceList;
  private readonly landmarks: readonly Event[];
  /** Whether any round read from the cache. A provider that never does may have none. */
  private readonly hasCache: boolean;
  private nextLandmark = 0;
  private earlier: Reported | undefined;
  private lifetimeMs: number | null = null;

  /** `landmarks` include every amendment, in order. */
  constructor(prices: PriceList, landmarks: readonly Event[], rounds: readonly RequestSummary[]) {
    this.prices = prices;
    this.landmarks = landmarks;
    this.hasCache = rounds.some(({ usage }) => usage?.cacheRead || usage?.cacheWritten);
  }

  /** `eligibleShare` is given where the bytes are known. No more than that share of the input can have been missed. */
  next(request: RequestSummary, eligibleShare?: number): CacheBreak | null {
    const figures = this.hasCache ? reportedFigures(request.usage) : null;
    if (!figures) return null;
    const { earlier } = this;
    const { input, read, written } = figures;
    const later = { input, read, written, request, model: modelOf(request).model, rules: rulesOf(request) };
    const from = this.nextLandmark;
    while ((this.landmarks[this.nextLandmark]?.seq ?? Number.POSITIVE_INFINITY) <= request.upTo) this.nextLandmark++;
    const miss = earlier && this.missOf(earlier, later, this.landmarks.slice(from, this.nextLandmark), eligibleShare);
    this.earlier = later;
    // A request that wrote nothing has only renewed the entry that it read.
    if (later.written !== 0) this.lifetimeMs = lifetimeOf(later);
    return miss ?? null;
  }

  private missOf(earlier: Reported, later: Reported, between: readonly Event[], share?: number): CacheBreak | null {
    const cached = cachedBy(earlier);
    const missed = Math.min(cached, Math.floor(later.input * (share ?? 1))) - later.read;
    if (missed < Math.max(SMALLEST_MISS, later.rules.minimum)) return null;
    const figures = `The request before left ${plural(cached, "token")} in the cache, and ${figure(later.read)} were read`;
    const known = share === undefined ? this.causeOf(earlier, later, between) : null;
    const why = known ?? this.noCause(earlier, later, share !== undefined);
    return {
      ...why,
      evidence: `${figures}. ${why.evidence}`,
      against: earlier.request.id,
      block: null,
      path: null,
      events: [],
      lost: missed,
      missed,
      cost: savingOf(this.prices, later.request, missed),
      // Where the history got shorter, some of what was not read is new, and the usage does not say how much.
      atMost: share === undefined && (later.input < cached || why.cause === "compaction" || why.cause === "rewind"),
    };
  }

  private causeOf(earlier: Reported, later: Reported, between: readonly Event[]): Why | null {
    if (earlier.model !== later.model)
      return {
        cause: "model-changed",
        detail: "The model changed, and each has a cache of its own",
        evidence: `${earlier.model} became ${later.model}`,
        remedy: "Keep one model for a conversation.",
      };
    const amended = between.flatMap((event) => amendmentCause(event, earlier.request.upTo) ?? []);
    const compaction = amended.find(({ cause }) => cause === "compaction");
    const lifetime = this.lifetimeMs ?? earlier.rules.longestMs;
    const idle = idleBetween(earlier, later);
    if (compaction || !(idle > lifetime)) return compaction ?? amended[0] ?? null;
    return {
      cause: "expired",
      detail: "The cache entry of the request before had expired",
      evidence: `${minutes(idle)} passed, and that entry lasts ${this.lifetimeMs ? "" : "at most "}${minutes(lifetime)}`,
      remedy: "Call again sooner, or shorten the history before you go on.",
    };
  }

  private noCause(earlier: Reported, later: Reported, hasBytes: boolean): Why {
    const idle = idleBetween(earlier, later);
    const waited = idle >= MINUTE ? `${minutes(idle)} passed` : "Less than a minute passed";
    if (hasBytes)
      return {
        cause: "unknown",
        detail: "The provider did not read a prefix that was unchanged",
        evidence: waited,
        remedy: "None is known: a provider does not guarantee a hit.",
      };
    const mayHaveExpired = this.lifetimeMs === null && idle > earlier.rules.lifetimeMs;
    return {
      cause: "unknown",
      detail: mayHaveExpired
        ? "The entry may have expired, but the log does not say how long it was to last"
        : "The log does not show why",
      evidence: waited,
      remedy: "Capture the agent's calls: their bytes show what changed.",
    };
  }
}

function idleBetween(earlier: Reported, later: Reported): number {
  return Date.parse(later.request.at) - Date.parse(earlier.request.at);
}

function minutes(ms: number): string {
  return plural(Math.round(ms / MINUTE), "minute");
}
