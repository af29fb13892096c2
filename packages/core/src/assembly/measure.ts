import { type Block, blockText, type Dialect, type TracedBlock } from "../blocks.ts";
import { type Event, groupByTurn } from "../events.ts";
import type { History, TokenCounter } from "../history.ts";
import { MARKERS } from "../markers.ts";
import { FORMATS } from "../parts.ts";
import { fromRanges, inRange, type Range, toRanges } from "../ranges.ts";
import { type Exclusions, NO_EXCLUSIONS } from "./exclusions.ts";
import { PADDING } from "./passes.ts";
import { renderTurn } from "./render-turn.ts";

/** Keeps every part and makes every repair, so that no real format renders a turn larger. */
const WIDEST: Dialect = {
  natives: FORMATS,
  uniqueCallIds: true,
  callIdPattern: /^/,
  objectArguments: true,
  imagesInResults: false,
  systemInMessages: false,
  cacheMarkers: false,
  userAtEnds: true,
};

export type Counted<T> = T & { tokens: number };

export async function countBlocks<T extends Pick<TracedBlock, "block">>(
  blocks: readonly T[],
  count: TokenCounter,
): Promise<Counted<T>[]> {
  const tokens = await count(blocks.map(({ block }) => blockText(block)));
  return blocks.map((traced, index) => ({ ...traced, tokens: tokens[index] ?? 0 }));
}

export function sumTokens(counted: readonly { tokens: number }[]): number {
  return counted.reduce((sum, { tokens }) => sum + tokens, 0);
}

/** A turn that some format would not open with the user's message is padded when it comes first, so that counts too. */
function widestBlocks(events: readonly Event[], exclusions: Exclusions): Block[] {
  const blocks = renderTurn(events, WIDEST, exclusions).blocks.map(({ block }) => block);
  const [first] = blocks;
  const opensWell =
    events[0]?.turn === 0 ||
    !first ||
    first.kind === "image" ||
    (first.kind === "user" && !first.text.startsWith(MARKERS.system));
  return opensWell ? blocks : [PADDING, ...blocks];
}

/** The size of each turn that these events belong to. This is the count that the turn index keeps. */
export async function measureTurns(
  events: readonly Event[],
  count: TokenCounter,
  exclusions: Exclusions = NO_EXCLUSIONS,
): Promise<Map<number, number>> {
  const turns = groupByTurn(events);
  const blocks = [...turns].flatMap(([turn, own]) => widestBlocks(own, exclusions).map((block) => ({ turn, block })));
  const sizes = new Map([...turns.keys()].map((turn) => [turn, 0]));
  for (const { turn, tokens } of await countBlocks(blocks, count)) sizes.set(turn, (sizes.get(turn) ?? 0) + tokens);
  return sizes;
}

/** Sizes from the index. Only turns that it lacks, or that the exclusions change, are loaded and counted. */
export async function turnSizes(
  history: History,
  turns: readonly Range[],
  count: TokenCounter,
  exclusions: Exclusions,
): Promise<Map<number, number>> {
  const indexed = await history.turnTokens(turns);
  const stale = fromRanges(turns).filter(
    (turn) => !indexed.has(turn) || exclusions.touched.some((range) => inRange(range, turn)),
  );
  return new Map([
    ...indexed,
    ...(await measureTurns(await history.eventsOfTurns(toRanges(stale)), count, exclusions)),
  ]);
}
