import {
  type Dialect,
  type Event,
  type Format,
  isAmendment,
  type Range,
  roleOf,
  stepOf,
  type TokenCounter,
  type TracedBlock,
} from "@context-lab/core";
import { CODECS } from "@context-lab/formats";
import {
  countBlocks,
  type Exclusions,
  extentsOf,
  type InForce,
  inForce,
  isSendable,
  NO_EXCLUSIONS,
  renderFront,
  renderTurn,
} from "@context-lab/request";
import type { RoundSummary } from "../conversation/inspector.ts";
import { addStack, type Stack, stackOf, withGaps } from "./groups.ts";
import { originOf } from "./origins.ts";
import { sizedPieces } from "./pieces.ts";

/** The unit that holds the instructions and tools. Every other unit has the number of its first event. */
const FRONT = 0;

/** A step or a lone message, as one round sends it. */
interface Rendered {
  unit: number;
  lastSeq: number;
  blocks: TracedBlock[];
}

interface Sum {
  stack: Stack;
  /** Reasoning at its end, which is sent only if the model's own words follow. */
  reasoning: number;
}

interface UnitSize extends Sum {
  lastSeq: number;
  opensWithModel: boolean | undefined;
}

/** What differs between a round and the round before it. */
interface Change {
  round: RoundSummary;
  rendered: Rendered[];
  dropped: Range[];
}

export interface Counting {
  count: TokenCounter;
  modelOf(request: string): Promise<string>;
}

/**
 * Sums the reconstructed rounds of one format by group, in one pass over the events. A step is rendered and split when it is
 * new or has changed, and not once for each request that holds it.
 */
export class ReconstructedStacks {
  private readonly format: Format;
  private readonly dialect: Dialect;
  /** How many events have been taken in. */
  private taken = 0;
  private readonly units = new Map<number, Event[]>([[FRONT, []]]);
  private readonly unitOf: number[] = [];
  private readonly amendments: Event[] = [];
  private state: InForce = inForce([]);
  private readonly sizes: UnitSize[] = [];
  /** After each unit that is in force, the sum so far. */
  private readonly sums: (Sum & { unit: number })[] = [];
  private summed: { to: number; dropped: Range[] } = { to: 0, dropped: [] };

  constructor(format: Format) {
    this.format = format;
    this.dialect = CODECS[format].dialect;
  }

  /** Rounds come in order, and follow those of the call before. `events` are all of the conversation's. */
  async add(rounds: readonly RoundSummary[], events: readonly Event[], counting: Counting): Promise<Stack[]> {
    const changes = rounds.map((round) => this.changeAt(round, events));
    const counted = await this.countAll(changes, counting);
    return changes.map(({ round, rendered, dropped }) => {
      for (const each of rendered) this.sizes[each.unit] = sizeOf(each, counted, events);
      const changedFrom = rendered.reduce((least, { unit }) => Math.min(least, unit), this.summed.to);
      return withGaps(this.sumUp(changedFrom, round.upTo, dropped), true);
    });
  }

  private changeAt(round: RoundSummary, events: readonly Event[]): Change {
    const changed = new Set<number>();
    const amended = this.amendments.length;
    for (const event of events.slice(this.taken, round.upTo)) {
      if (isAmendment(event)) this.amendments.push(event);
      const unit = this.unitFor(event);
      if (unit === null) continue;
      this.units.set(unit, [...(this.units.get(unit) ?? []), event]);
      this.unitOf[event.seq] = unit;
      changed.add(unit);
    }
    this.taken = Math.max(this.taken, round.upTo);
    if (this.amendments.length > amended) for (const unit of this.amend()) changed.add(unit);
    return { round, rendered: [...changed].map((unit) => this.render(unit)), dropped: this.state.dropped };
  }

  /** Null for an event that no request sends. A call or a result joins its step only within that step's turn. */
  private unitFor(event: Event): number | null {
    if (event.turn === 0) return FRONT;
    if (!isSendable(event)) return null;
    const step = stepOf(event) ?? event.seq;
    return this.units.get(step)?.[0]?.turn === event.turn ? step : event.seq;
  }

  /** Brings the state up to date, and gives the units whose revisions are no longer the same. */
  private amend(): number[] {
    const before = this.state;
    const now = inForce(this.amendments);
    const areDropsSame = JSON.stringify(now.dropped) === JSON.stringify(before.dropped);
    this.state = areDropsSame ? { ...now, dropped: before.dropped } : now;
    const revised = [...before.revisions.keys(), ...now.revisions.keys()];
    return revised.flatMap((of) => (before.revisions.get(of) === now.revisions.get(of) ? [] : (this.unitOf[of] ?? [])));
  }

  private render(unit: number): Rendered {
    const events = this.units.get(unit) ?? [];
    const exclusions: Exclusions = { ...NO_EXCLUSIONS, revisionOf: (seq) => this.state.revisions.get(seq) };
    const { blocks } =
      unit === FRONT
        ? renderFront(events, null, this.dialect, exclusions)
        : renderTurn(events, this.dialect, exclusions);
    return { unit, lastSeq: unit === FRONT ? 0 : (events.at(-1)?.seq ?? unit), blocks };
  }

  /** Texts are counted together. Media count by the rules of the model that was first sent them. */
  private async countAll(changes: readonly Change[], { count, modelOf }: Counting): Promise<Map<TracedBlock, number>> {
    const byModel = new Map<string, TracedBlock[]>();
    for (const { round, rendered } of changes) {
      for (const traced of rendered.flatMap(({ blocks }) => blocks)) {
        const model = extentsOf(traced.block).length > 0 ? await modelOf(round.id) : "";
        const blocks = byModel.get(model) ?? [];
        byModel.set(model, blocks);
        blocks.push(traced);
      }
    }
    const tokens = new Map<TracedBlock, number>();
    for (const [model, blocks] of byModel) {
      const counted = await countBlocks(blocks, count, { format: this.format, model });
      for (const [at, traced] of blocks.entries()) tokens.set(traced, counted[at]?.tokens ?? 0);
    }
    return tokens;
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
