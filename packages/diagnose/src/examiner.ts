import type { CacheRow, Event, Finding, RequestSummary } from "@context-lab/core";
import { findBreak } from "./cache/breaks.ts";
import { CACHE_SOURCES, eligibleTokens } from "./cache/predict.ts";
import { type Prefix, prefixOf } from "./cache/prefix.ts";
import { RULES_DATE } from "./cache/rules.ts";
import { mangledContent, truncatedContent } from "./findings/content.ts";
import { type Detector, type Fault, findingOf, oncePerSubject, type Scene } from "./findings/detector.ts";
import { duplicateHistory } from "./findings/duplicates.ts";
import { cacheBreak, compactions, droppedTurns } from "./findings/losses.ts";
import { pairing } from "./findings/pairing.ts";
import { reasoningLost } from "./findings/reasoning.ts";
import { staleFiles } from "./findings/stale-files.ts";
import { transcriptView } from "./transcript-view.ts";
import { deferredTools, type View } from "./view.ts";

const HOUR_MS = 3_600_000;

/** Every detector, made afresh for each conversation. */
function detectors(): Detector[] {
  return [
    pairing,
    mangledContent,
    duplicateHistory,
    oncePerSubject(staleFiles()),
    cacheBreak,
    truncatedContent,
    oncePerSubject(reasoningLost),
    compactions,
    droppedTurns,
  ];
}

/** What follows from a request's bytes and those before it. Nothing here depends on its response. */
export interface Examination {
  findings: Finding[];
  cache: Pick<CacheRow, "rules" | "tokens" | "eligible" | "break">;
  writesForAnHour: boolean;
  isFixture: boolean;
  /** It asks the provider to clear or compact its context. */
  managesContext: boolean;
}

/** Goes through one conversation's requests in order, keeping only the last few. */
export class Examiner {
  private readonly detectors = detectors();
  private readonly seenForms = new Set<string>();
  private previous: View | null = null;
  /** The latest is last. */
  private sources: Prefix[] = [];
  private neighbours: Prefix[];

  /** `neighbours` are the calls just before it in other conversations. A provider's cache knows no conversations. */
  constructor(neighbours: readonly View[] = []) {
    this.neighbours = neighbours.map(prefixOf);
  }

  /** A call that failed left nothing in the cache. It may have been in flight when it was examined, so `hasFailed` is asked later. */
  examine(view: View, events: readonly Event[], hasFailed: (request: string) => boolean): Examination {
    const prefix = prefixOf(view);
    this.sources = this.sources.filter((source) => !hasFailed(source.view.summary.id)).slice(-CACHE_SOURCES);
    if (this.sources.length > 0) this.neighbours = [];
    const eligible = eligibleTokens(prefix, [...this.neighbours, ...this.sources]);
    const earlier = this.sources.at(-1);
    const broken = earlier ? findBreak(earlier, prefix, eligible) : null;
    this.sources.push(prefix);
    const deferred = deferredTools(view);
    const tokens = view.blocks.reduce((sum, seen) => sum + (deferred.has(seen) ? 0 : seen.traced.tokens), 0);
    return {
      findings: this.detect(view, events, broken).map((fault) => findingOf(view.summary, fault)),
      cache: {
        rules: prefix.isFixture ? prefix.rules.name : `${prefix.rules.name}, as of ${RULES_DATE}`,
        tokens,
        eligible,
        break: broken,
      },
      writesForAnHour: prefix.rules.writes === "markers" && prefix.lifetimeMs === HOUR_MS,
      isFixture: prefix.isFixture,
      managesContext:
        Boolean(view.body.context_management ?? view.body.compaction) ||
        view.blocks.some(({ block }) => block.kind === "opaque" && block.native.value.type === "compaction"),
    };
  }

  /** Reconstructed requests each repeat the one before, so their messages are looked at once, and a fault goes to the first that holds it. */
  examineTranscript(rounds: readonly RequestSummary[], events: readonly Event[]): Finding[] {
    const last = rounds.at(-1);
    if (!last) return [];
    return this.detect(transcriptView(last, events), events, null).map((fault) =>
      findingOf(rounds.find(({ upTo }) => upTo >= Math.max(0, ...fault.events)) ?? last, fault),
    );
  }

  private detect(view: View, events: readonly Event[], broken: Scene["cacheBreak"]): Fault[] {
    const fresh = view.blocks.filter(({ traced }) => {
      const form = `${traced.events.at(-1)} ${traced.piece ?? traced.kind}`;
      return !traced.source && !this.seenForms.has(form) && this.seenForms.add(form);
    });
    const held = new Set(view.blocks.flatMap(({ traced }) => traced.events));
    const scene = { view, previous: this.previous, fresh, held, events, cacheBreak: broken };
    this.previous = view;
    return this.detectors.flatMap((detector) => detector(scene));
  }
}
