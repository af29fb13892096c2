import { blockText, type CacheBreak, excerpt, hasMarker, isInjectedText, plural } from "@context-lab/core";
import { isSameBlock, meaningOf, sharedEnds } from "../same-block.ts";
import { eventOf, pathOf, type SeenBlock } from "../view.ts";
import { meetsMinimum } from "./predict.ts";
import { changedSetting, idleMs, type Prefix, sharedLength } from "./prefix.ts";
import { ATTRIBUTION } from "./rules.ts";

type Why = Pick<CacheBreak, "cause" | "detail" | "evidence">;

const CONTEXT_CHARS = 24;
const CLOCK = /\d{1,2}:\d{2}|\d{4}-\d{2}-\d{2}|\b1\d{9}(\d{3})?\b/;

/** How many leading blocks a request meant to be cached. What it rebuilds on each call, at its end, is not among them. */
function stableLength({ blocks, points, rules }: Prefix): number {
  if (points?.length && rules.writes === "markers") return Math.max(...points);
  return (
    blocks.findLastIndex(
      ({ block }) => !(block.kind === "user" && (hasMarker(block.text) || isInjectedText(block.text))),
    ) + 1
  );
}

/** The span in which two texts differ, on each side, with a little of what surrounds it. */
function changedSpan(before: string, after: string): { before: string; after: string; size: number } {
  const { start, end } = sharedEnds(before, after);
  const around = (text: string): string =>
    excerpt(text.slice(Math.max(0, start - CONTEXT_CHARS), text.length - end + CONTEXT_CHARS), 160);
  return { before: around(before), after: around(after), size: Math.max(before.length, after.length) - start - end };
}

function spanEvidence(before: SeenBlock, after: SeenBlock): string {
  const [was = "", is = ""] = [before, after].map(({ block }) => blockText(block));
  const span =
    was === is ? changedSpan(JSON.stringify(before.block), JSON.stringify(after.block)) : changedSpan(was, is);
  return `“${span.before}” became “${span.after}”`;
}

function toolChange(earlier: Prefix, later: Prefix, before: SeenBlock, after: SeenBlock): Why {
  const [were = new Map(), are = new Map()] = [earlier, later].map(
    ({ blocks }) =>
      new Map(
        blocks.flatMap(({ block }) =>
          block.kind === "tool-definition" ? [[block.name, meaningOf(block)] as const] : [],
        ),
      ),
  );
  const names = (label: string, list: string[]): string[] =>
    list.length > 0 ? [`${label} ${excerpt(list.join(", "), 120)}`] : [];
  const changes = [
    ...names(
      "added",
      [...are.keys()].filter((name) => !were.has(name)),
    ),
    ...names(
      "removed",
      [...were.keys()].filter((name) => !are.has(name)),
    ),
    ...names(
      "changed",
      [...are.keys()].filter((name) => were.has(name) && were.get(name) !== are.get(name)),
    ),
  ];
  if (changes.length > 0)
    return {
      cause: "tools-changed",
      detail: "The tools differ from those of the request before",
      evidence: changes.join("; "),
    };
  const [was, is] = [before, after].map(({ block }) => ("name" in block ? block.name : ""));
  if (was !== is)
    return {
      cause: "tools-reordered",
      detail: "The tools are the same as in the request before, in another order",
      evidence: `${is} stands where ${was} stood`,
    };
  return {
    cause: "keys-reordered",
    detail: `The schema of ${is} is equal as JSON, but its keys moved`,
    evidence: spanEvidence(before, after),
  };
}

function systemChange(before: SeenBlock, after: SeenBlock): Why {
  const cause = "system-changed";
  if (before.block.kind !== "system" || after.block.kind !== "system") {
    const [what, { block }] = after.block.kind === "system" ? ["added to", after] : ["removed from", before];
    return { cause, detail: `A block was ${what} the system prompt`, evidence: `“${excerpt(blockText(block), 160)}”` };
  }
  const evidence = spanEvidence(before, after);
  const span = changedSpan(before.block.text, after.block.text);
  if (after.block.text.startsWith(ATTRIBUTION.opens))
    return { cause, evidence, detail: "The attribution line changes on each call, and this host does not take it out" };
  const isClock = span.size <= 32 && CLOCK.test(span.before) && CLOCK.test(span.after);
  return {
    cause,
    evidence,
    detail: isClock ? "A clock value in the system prompt changed" : "The system prompt changed",
  };
}

function historyChange(earlier: Prefix, later: Prefix, at: number, before: SeenBlock, after: SeenBlock): Why {
  if (meaningOf(before.block) === meaningOf(after.block)) {
    return {
      cause: "keys-reordered",
      detail: "An earlier call's JSON is equal, but is written differently",
      evidence: spanEvidence(before, after),
    };
  }
  const event = eventOf(before);
  const quoted = `“${excerpt(blockText(before.block), 160)}”`;
  const [nextBefore, nextAfter] = [earlier.blocks[at + 1], later.blocks[at + 1]];
  // The tail is alike whatever became of the history, so it shows nothing.
  const goesOnAlike =
    at + 1 < stableLength(earlier) &&
    nextBefore &&
    nextAfter &&
    eventOf(nextBefore) === eventOf(nextAfter) &&
    isSameBlock(nextBefore.block, nextAfter.block);
  if (before.block.kind === "reasoning" && after.block.kind !== "reasoning")
    return {
      cause: "history-edited",
      detail: "Earlier reasoning was taken out",
      evidence: `event ${event} is sent without it`,
    };
  if (event === eventOf(after) || goesOnAlike)
    return {
      cause: "history-edited",
      detail: "An earlier message was rewritten",
      evidence: spanEvidence(before, after),
    };
  if (event !== undefined && later.blocks.some((seen) => eventOf(seen) === event)) {
    return {
      cause: "history-edited",
      detail: "Something was put in among the earlier messages",
      evidence: `“${excerpt(blockText(after.block), 160)}” now stands before ${quoted}`,
    };
  }
  return { cause: "history-dropped", detail: "Earlier messages were dropped", evidence: `${quoted} is gone` };
}

function blockChange(earlier: Prefix, later: Prefix, at: number, before: SeenBlock, after: SeenBlock): Why {
  if ([before, after].some(({ block }) => block.kind === "tool-definition"))
    return toolChange(earlier, later, before, after);
  const isInstruction = ({ block, traced }: SeenBlock): boolean =>
    block.kind === "system" && (traced.part === "front" || traced.part === "live");
  return [before, after].some(isInstruction)
    ? systemChange(before, after)
    : historyChange(earlier, later, at, before, after);
}

function otherChange(earlier: Prefix, later: Prefix): Why | null {
  const setting = changedSetting(earlier, later);
  if (setting)
    return {
      cause: "settings-changed",
      detail: `The setting ${setting.name} changed`,
      evidence: `${excerpt(setting.before, 80)} became ${excerpt(setting.after, 80)}`,
    };
  const minutes = (ms: number): string => plural(Math.round(ms / 60_000), "minute");
  const idle = idleMs(earlier, later);
  if (idle <= earlier.lifetimeMs) return null;
  return {
    cause: "expired",
    detail: "The prefix is the same, but its cache entry had expired",
    evidence: `${minutes(idle)} passed, and an entry lasts ${minutes(earlier.lifetimeMs)}`,
  };
}

/** Why a request cannot read all that the one before it cached, or null when it can. `eligible` is what it still can. */
export function findBreak(earlier: Prefix, later: Prefix, eligible: number): CacheBreak | null {
  const stable = stableLength(earlier);
  const at = sharedLength(earlier, later);
  const [before, after] = at < stable ? [earlier.blocks[at], later.blocks[at]] : [];
  const [was, is] = [earlier, later].map(({ model, view }) => `${model} (${view.summary.format})`);
  const differs = was === is && before && after ? after : null;
  const why: Why | null =
    was !== is
      ? {
          cause: "model-changed",
          detail: "The model changed, and each has a cache of its own",
          evidence: `${was} became ${is}`,
        }
      : before && after
        ? blockChange(earlier, later, at, before, after)
        : otherChange(earlier, later);
  if (!why) return null;

  const offered = Math.min(earlier.sums[stable] ?? 0, later.sums.at(-1) ?? 0);
  const wasCached = meetsMinimum(earlier, offered) && earlier.points?.length !== 0;
  const event = differs && before && eventOf(before);
  return {
    ...why,
    against: earlier.view.summary.id,
    block: differs?.index ?? null,
    path: differs && pathOf(later.view, differs),
    events: event ? [event] : [],
    lost: wasCached ? Math.max(0, offered - eligible) : 0,
  };
}
