import { type Event, type Format, type Range, roleOf, type TracedBlock } from "@context-lab/core";
import type { RoundSummary } from "../conversation/inspector.ts";
import { addStack, type Stack, stackOf, withGaps } from "./groups.ts";
import { originOf } from "./origins.ts";
import { sizedPieces } from "./pieces.ts";
import { type Counting, FRONT, type Rendered, RoundChanges } from "./round-changes.ts";

export type { Counting };

interface Sum {
  stack: Stack;
  /** Reasoning at its end, which is sent only if the model's own words follow. */
  reasoning: number;
}

interface UnitSize extends Sum {
  lastSeq: number;
  opensWithModel: boolean | undefined;
}

/**
 * Sums the reconstructed rounds of one format by group, in one pass over the events. A step is rendered and split when it is
 * new or has changed, and not once for each request that holds it.
 */
export class ReconstructedStacks {
  private readonly changes: RoundChanges;
  private readonly sizes: UnitSize[] = [];
  /** After each unit that is in force, the sum so far. */
  private readonly sums: (Sum & { unit: number })[] = [];
  private summed: { to: number; dropped: Range[] } = { to: 0, dropped: [] };

  constructor(format: Format) {
    this.changes = new RoundChanges(format);
  }

  /** Rounds come in order, and follow those of the call before. `events` are all of the conversation's. */
  async add(rounds: readonly RoundSummary[], events: readonly Event[], counting: Counting): Promise<Stack[]> {
    const { changes, counted } = await this.changes.add(rounds, events, counting);
    return changes.map(({ round, rendered, dropped }) => {
      for (const each of rendered) this.sizes[each.unit] = sizeOf(each, counted, events);
      const changedFrom = rendered.reduce((least, { unit }) => Math.min(least, unit), this.summed.to);
      return withGaps(this.sumUp(changedFrom, round.upTo, dropped), true);
    });
  }

  /** Sums the units again from the first that has changed. A drop that begins inside a step takes all of it. */
  private sumUp(changedFrom: number, upTo: number, dropped: Range[]): Stack {
    const { sums } = this;
    const from = dropped === this.summed.dropped ? changedFrom : 0;
    while ((sums.at(-1)?.unit ?? -1) >= from) sums.pop();
    let next = dropped.findLastIndex(({ to }) => to < from) + 1;
    for (let unit = from; unit <= upTo; unit++) {
      const gap = dropped[next];
      const size = this.sizes[unit];
      if (gap && unit >= gap.from) {
        unit = gap.to;
        next++;
      } else if (size && !(gap && size.lastSeq >= gap.from)) sums.push({ unit, ...sumAfter(sums.at(-1), size) });
    }
    this.summed = { to: upTo + 1, dropped };
    return sums.at(-1)?.stack ?? stackOf([]);
  }
}

function sizeOf(
  { unit, lastSeq, blocks }: Rendered,
  tokens: Map<TracedBlock, number>,
  events: readonly Event[],
): UnitSize {
  const end = blocks.findLastIndex(({ block }) => block.kind !== "reasoning") + 1;
  const first = blocks.find(({ block }) => block.kind !== "reasoning");
  const part = unit === FRONT ? "front" : "history";
  const pieces = blocks.slice(0, end).flatMap((traced) => {
    const origin = originOf({ ...traced, part, kind: traced.block.kind }, (seq) => events[seq - 1]);
    return sizedPieces(traced.block, origin, tokens.get(traced) ?? 0);
  });
  return {
    lastSeq,
    stack: stackOf(pieces),
    reasoning: blocks.slice(end).reduce((sum, traced) => sum + (tokens.get(traced) ?? 0), 0),
    opensWithModel: first && roleOf(first.block) === "model",
  };
}

function sumAfter(before: Sum | undefined, size: UnitSize): Sum {
  const waiting = before?.reasoning ?? 0;
  const stack = addStack([...size.stack], before?.stack ?? []);
  if (size.opensWithModel && waiting > 0) addStack(stack, stackOf([{ kind: "reasoning", tokens: waiting }]));
  return { stack, reasoning: size.reasoning + (size.opensWithModel === undefined ? waiting : 0) };
}
