import { type Block, hasMarker, isInjectedText, roleOf } from "@context-lab/core";
import { isFormOf, isSameKind, mentionsSummary } from "./likeness.ts";
import type { ReadBlock } from "./reading.ts";
import type { Slot, Thread } from "./thread.ts";

export type Keyed = ReadBlock & { key: string };

/** How the prompts, replies and calls of a request lie against a history. */
export interface Alignment {
  /** Results, instructions and injected text are not among these. They are matched by what they are, not by where. */
  sequence: Keyed[];
  /** How many of them stand in the past, most often up to the last block of the model. The rest is what the request asks. */
  body: number;
  slots: Map<ReadBlock, Slot>;
  /** The index in `sequence` of the last block that lies in its place, or -1. All unmatched after it is new. */
  lastInPlace: number;
}

export function isCompaction(block: Block): boolean {
  return block.kind === "opaque" && block.role === "user" && block.native.value.type === "compaction";
}

export function isInjected(block: Block): boolean {
  return block.kind === "user" && (isInjectedText(block.text) || hasMarker(block.text));
}

/** An agent that forgets to keep replies sends a row of prompts. Returns how many of them are earlier ones. */
function barePrompts(sequence: readonly Keyed[], thread: Thread): number {
  return sequence.findIndex(({ key }, index) => {
    const slot = thread.slots[thread.places.get(key)?.at(-1) ?? -1];
    return index === sequence.length - 1 || !slot || thread.slotsOf(slot.event.seq).length > 1;
  });
}

/** Some agents compact to the user's earlier prompts and then a summary. Returns how many blocks stand before that. */
function keptBeforeSummary(blocks: readonly ReadBlock[], sequence: readonly Keyed[], thread: Thread): number {
  const isKnown = (read: ReadBlock | undefined): boolean => thread.places.has(read?.key ?? "");
  const at = blocks.findLastIndex(
    (read, index) =>
      isKnown(blocks[index - 1]) &&
      !isKnown(read) &&
      (isCompaction(read.block) || (read.block.kind === "user" && mentionsSummary(read.block.text))),
  );
  return at < 0 ? 0 : sequence.findLastIndex((read) => read === blocks[at - 1]) + 1;
}

/** The blocks that have a place in time. Without a thread, nothing is known to have been injected before. */
export function sequenceOf(blocks: readonly ReadBlock[], thread?: Thread): Pick<Alignment, "sequence" | "body"> {
  const said = blocks.filter((read): read is Keyed => {
    const { block } = read;
    return (
      read.key !== null &&
      roleOf(block) !== "system" &&
      block.kind !== "tool-result" &&
      !isInjected(block) &&
      !isCompaction(block)
    );
  });
  // A person may well type what the agent once injected, so only a summary is taken for one at the very end.
  const floats = ({ key }: Keyed, index: number): boolean => {
    const slot = thread?.places.has(key) ? undefined : thread?.floating.get(key);
    return slot !== undefined && (index < said.length - 1 || slot.event.type === "history.compacted");
  };
  // Text that the model is to go on from is the agent's, whatever its role.
  const isPrefill = (read: Keyed): boolean =>
    read === blocks.at(-1) && read.block.kind === "model" && !thread?.places.has(read.key);
  const sequence = said.filter((read, index) => !floats(read, index) && !isPrefill(read));
  const answered = sequence.findLastIndex(({ block }) => roleOf(block) === "model") + 1;
  if (!thread) return { sequence, body: answered };
  return {
    sequence,
    body: Math.max(answered || barePrompts(sequence, thread), keptBeforeSummary(blocks, sequence, thread)),
  };
}

/** The indexes of a longest rising run among some places. */
function longestRise(places: readonly (number | undefined)[]): number[] {
  const ends: number[] = [];
  const before = new Map<number, number | undefined>();
  for (const [index, place] of places.entries()) {
    if (place === undefined) continue;
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((places[ends[middle] ?? 0] ?? 0) < place) low = middle + 1;
      else high = middle;
    }
    before.set(index, ends[low - 1]);
    ends[low] = index;
  }
  const run: number[] = [];
  for (let index = ends.at(-1); index !== undefined; index = before.get(index)) run.push(index);
  return run.reverse();
}

/** Blocks `from` to `to` are unmatched, and may lie on slots `low` to `high`. The upper ends are outside. */
interface Gap {
  from: number;
  to: number;
  low: number;
  high: number;
}

/**
 * Matches a request's body to a history, keeping the order of both. Messages repeat ("continue", "OK"), so blocks that
 * occur once on each side are fixed first, and the others take the place next to those.
 */
class Aligner {
  readonly places: (number | undefined)[];
  private readonly blocks: readonly Keyed[];
  private readonly thread: Thread;

  constructor(blocks: readonly Keyed[], thread: Thread) {
    this.blocks = blocks;
    this.thread = thread;
    this.places = blocks.map(() => undefined);
  }

  run(): void {
    this.anchor();
    const isSame = ({ key }: Keyed, slot: Slot): boolean => slot.forms.has(key);
    const isChanged = (read: Keyed, slot: Slot): boolean =>
      isSame(read, slot) || (!this.thread.places.has(read.key) && isFormOf(read.block, slot));
    for (const gap of this.gaps()) this.extend(gap, isSame);
    for (const gap of this.gaps()) this.takeLatest(gap);
    for (const gap of this.gaps()) this.extend(gap, isChanged);
    for (const gap of this.gaps()) this.replace(gap);
  }

  private anchor(): void {
    const { blocks, places } = this;
    const { slots } = this.thread;
    // Most requests are the whole history and a little more.
    if (slots.length <= blocks.length && slots.every(({ forms }, index) => forms.has(blocks[index]?.key ?? ""))) {
      for (const index of slots.keys()) places[index] = index;
      return;
    }
    const uses = new Map<string, number>();
    for (const { key } of blocks) uses.set(key, (uses.get(key) ?? 0) + 1);
    const only = blocks.map(({ key }) => {
      const found = this.thread.places.get(key);
      return uses.get(key) === 1 && found?.length === 1 ? found[0] : undefined;
    });
    for (const index of longestRise(only)) places[index] = only[index];
  }

  private gaps(): Gap[] {
    const gaps: Gap[] = [];
    let [from, low] = [0, 0];
    for (const [to, high] of [...this.places, this.thread.slots.length].entries()) {
      if (high === undefined) continue;
      if (from < to && low < high) gaps.push({ from, to, low, high });
      [from, low] = [to + 1, high + 1];
    }
    return gaps;
  }

  /** Grows the matches on both sides of a gap into it, passing over reasoning that the request lacks. */
  private extend({ from, to, low, high }: Gap, fits: (read: Keyed, slot: Slot) => boolean): void {
    const step = (index: number, place: number): "matched" | "passed" | "stopped" => {
      const [read, slot] = [this.blocks[index], this.thread.slots[place]];
      if (!read || !slot) return "stopped";
      if (!fits(read, slot)) return slot.kind === "reasoning" ? "passed" : "stopped";
      this.places[index] = place;
      return "matched";
    };
    const forwards = (): void => {
      for (; from > 0 && from < to && low < high; low++) {
        const result = step(from, low);
        if (result === "stopped") break;
        if (result === "matched") from++;
      }
    };
    const backwards = (): void => {
      for (; from < to && low < high; high--) {
        const result = step(to - 1, high - 1);
        if (result === "stopped") break;
        if (result === "matched") to--;
      }
    };
    // The start of a request is no anchor, since a window may begin anywhere. Its end stands for the end of the history,
    // and comes first, since an agent may keep its opening and then a window. But a reply stays in its prompt's turn.
    const turnAt = (place: number): number | undefined => this.thread.slots[place]?.event.turn;
    const hasPrompt = this.blocks.slice(from, to).some(({ block }) => roleOf(block) === "user");
    const endFirst = to === this.blocks.length && (hasPrompt || turnAt(low - 1) === turnAt(high - 1));
    for (const grow of endFirst ? [backwards, forwards] : [forwards, backwards]) grow();
  }

  private takeLatest({ from, to, low, high }: Gap): void {
    for (let index = to - 1; index >= from; index--) {
      const place = this.thread.places.get(this.blocks[index]?.key ?? "")?.findLast((each) => each < high);
      if (place === undefined || place < low) continue;
      this.places[index] = place;
      high = place;
    }
  }

  /** Unknown blocks that fill a gap kind for kind took the place of what stood there, however unlike it they are. */
  private replace({ from, to, low, high }: Gap): void {
    const blocks = this.blocks.slice(from, to);
    const open = this.thread.slots
      .slice(low, high)
      .flatMap((slot, index) => (slot.kind === "reasoning" ? [] : [{ slot, place: low + index }]));
    const isBounded = from > 0 && (to < this.blocks.length || blocks.every(({ block }) => block.kind === "model"));
    const fills = blocks.every(({ block, key }, index) => {
      const slot = open[index]?.slot;
      return slot && slot.kind !== "call" && isSameKind(block, slot) && !this.thread.places.has(key);
    });
    if (isBounded && fills && open.length === blocks.length)
      for (const [index, { place }] of open.entries()) this.places[from + index] = place;
  }
}

export function align(blocks: readonly ReadBlock[], thread: Thread): Alignment {
  const { sequence, body } = sequenceOf(blocks, thread);
  const aligner = new Aligner(sequence.slice(0, body), thread);
  aligner.run();
  const { places } = aligner;

  // What the request asks is known only if it is the latest prompt, sent again. The same words anywhere else are a new one.
  let after = places.findLast((place) => place !== undefined) ?? -1;
  const bodyIsKnown = body === 0 || places[body - 1] !== undefined;
  for (const { key } of sequence.slice(body)) {
    const place = bodyIsKnown
      ? thread.places.get(key)?.find((each) => each > after && thread.slots[each]?.event.turn === thread.turn)
      : undefined;
    places.push(place);
    after = place ?? after;
  }

  const lastInPlace = places.findLastIndex((place) => place !== undefined);
  // A known block out of order was moved or repeated. After the last match it is new, if a reply may have been missed.
  const repeatsUpTo = thread.slots.at(-1)?.role === "model" ? body : Math.min(body, lastInPlace);
  const used = new Set(places);
  const slots = new Map<ReadBlock, Slot>();
  for (const [index, read] of sequence.entries()) {
    const known = index < repeatsUpTo ? thread.places.get(read.key) : undefined;
    const place = places[index] ?? known?.findLast((each) => !used.has(each)) ?? known?.at(-1);
    const slot = thread.slots[place ?? -1];
    if (slot) slots.set(read, slot);
    used.add(place);
  }
  return { sequence, body, slots, lastInPlace };
}
