import { canonicalJson, roleOf } from "@context-lab/core";
import { type Json, recordOr, recordsIn, textOr } from "@context-lab/wire";
import { isSameBlock } from "../same-block.ts";
import { deferredTools, messagesOf, type SeenBlock, type View } from "../view.ts";
import { ATTRIBUTION, type CacheRules, LIFETIMES, rulesFor, SETTINGS } from "./rules.ts";

/** A request as a provider's cache reads it. */
export interface Prefix {
  view: View;
  rules: CacheRules;
  /** The fixture answered it, whatever model it names. */
  isFixture: boolean;
  model: string;
  blocks: SeenBlock[];
  /** `sums[n]` is the tokens of the first n blocks. */
  sums: number[];
  /** The lengths, in blocks, at which it writes to the cache. Null where any length will do. */
  points: number[] | null;
  lifetimeMs: number;
}

function inReadingOrder(view: View, rules: CacheRules, isFixture: boolean): SeenBlock[] {
  const rank = ({ block, item }: SeenBlock): number => item ?? (block.kind === "tool-definition" ? -2 : -1);
  const ignoresAttribution = !isFixture && ATTRIBUTION.ignoredAt.test(view.exchange?.url ?? "");
  const isRead = ({ block, item, index }: SeenBlock): boolean =>
    block.kind !== "system" ||
    item !== null ||
    !(rules.instructionsLast || (index === 0 && ignoresAttribution && block.text.startsWith(ATTRIBUTION.opens)));
  const deferred = deferredTools(view);
  return view.blocks.filter((seen) => isRead(seen) && !deferred.has(seen)).sort((a, b) => rank(a) - rank(b));
}

function breakpointsOf(view: View, blocks: readonly SeenBlock[]): number[] {
  const messages = messagesOf(view);
  let place = 0;
  const asked = blocks.flatMap(({ item }, at) => {
    place = blocks[at - 1]?.item === item ? place + 1 : 0;
    const message = messages[item ?? -1];
    return recordsIn(message?.content ?? message?.output)[place]?.prompt_cache_breakpoint ? [at + 1] : [];
  });
  if (recordOr(view.body.prompt_cache_options).mode === "explicit") return asked;
  const opening = blocks.findIndex(({ block }) => roleOf(block) !== "system");
  return [...asked, Math.max(opening, 0), blocks.findLastIndex(({ block }) => roleOf(block) === "user") + 1];
}

/** The longest lifetime that any part of a request asks for. */
function lifetimeOf(view: View, rules: CacheRules): number {
  const { body } = view;
  const holders: Json[] = [
    body,
    ...recordsIn(body.tools),
    ...recordsIn(body.system),
    ...messagesOf(view).flatMap(({ content }) => recordsIn(content)),
  ];
  const asked = [
    ...holders.map((holder) => recordOr(holder.cache_control).ttl),
    recordOr(body.prompt_cache_options).ttl,
    body.prompt_cache_retention,
  ];
  return asked.reduce(
    (longest: number, ttl) => (ttl ? Math.max(longest, Number(LIFETIMES[textOr(ttl)]) || 0) : longest),
    rules.lifetimeMs,
  );
}

export function prefixOf(view: View): Prefix {
  const { summary, exchange, body } = view;
  const isFixture = exchange ? exchange.upstream === "fixture" : true;
  const model = textOr(body.model);
  const rules = rulesFor(summary.format, model, isFixture);
  const blocks = inReadingOrder(view, rules, isFixture);
  const sums = [0];
  for (const { traced } of blocks) sums.push((sums.at(-1) ?? 0) + traced.tokens);
  const marked = blocks.flatMap(({ traced }, at) => (traced.cacheMarker ? [at + 1] : []));
  const points = rules.writes === "prefix" ? null : rules.writes === "markers" ? marked : breakpointsOf(view, blocks);
  return { view, rules, isFixture, model, blocks, sums, points, lifetimeMs: lifetimeOf(view, rules) };
}

/** How many leading blocks two requests share. */
export function sharedLength(one: Prefix, other: Prefix): number {
  const length = one.blocks.findIndex(({ block }, at) => {
    const theirs = other.blocks[at];
    return !theirs || !isSameBlock(block, theirs.block);
  });
  return length < 0 ? one.blocks.length : length;
}

export interface SettingChange {
  name: string;
  before: string;
  after: string;
  /** How many leading blocks keep their cache all the same. */
  keeps: number;
}

export function changedSetting(earlier: Prefix, later: Prefix): SettingChange | null {
  for (const { path, keeps } of SETTINGS[later.view.summary.format]) {
    const [before = "", after = ""] = [earlier, later].map(({ view }) =>
      canonicalJson(path.reduce((value: unknown, key) => recordOr(value)[key], view.body) ?? null),
    );
    if (before === after) continue;
    const kept = later.blocks.filter(
      ({ block, item }) =>
        item === null && (keeps === "front" || (keeps === "tools" && block.kind === "tool-definition")),
    );
    return { name: path.join("."), before, after, keeps: kept.length };
  }
  return null;
}

export function idleMs(earlier: Prefix, later: Prefix): number {
  return Date.parse(later.view.summary.at) - Date.parse(earlier.view.summary.at);
}
