import { type Event, isAmendment } from "@context-lab/core";
import { isSendable } from "@context-lab/request";
import type { LoadedEvents } from "../conversation/loaded-events.ts";
import { eventOfKey, isReasoningKey } from "../trace/coverage.ts";
import type { Round } from "../trace/holders.ts";
import { type Passage, passagesOf } from "../trace/passages.ts";

/**
 * A unit is what a request holds or lacks as a whole: one event's text, or its reasoning, which agents often leave out alone.
 * The event is the message itself, or the revision that was sent in its place.
 */
export type Unit = number;

export function unitOf(seq: number, isReasoning = false): Unit {
  return seq * 2 + Number(isReasoning);
}

export function eventOfUnit(unit: Unit): number {
  return Math.floor(unit / 2);
}

export interface Change {
  added: Unit[];
  removed: Unit[];
}

function hasReasoning(event: Event): boolean {
  return "parts" in event && event.parts.some(({ type }) => type === "reasoning");
}

function startsWith(keys: Float64Array, start: Float64Array): boolean {
  for (let at = 0; at < start.length; at++) if (keys[at] !== start[at]) return false;
  return true;
}

/** Follows what the rounds of a conversation hold, one after another. All of its events must be loaded. */
export class Holdings {
  /** What the latest round holds. */
  units = new Set<Unit>();
  private last: Round | undefined;
  private readonly events: LoadedEvents;
  private readonly folded = new Map<number, Passage[]>();

  constructor(events: LoadedEvents) {
    this.events = events;
  }

  /** Most rounds only add to the one before, and then the work is that of what they add. */
  advance(round: Round): Change {
    const appended = this.last && this.appended(this.last, round);
    this.last = round;
    if (appended) {
      const added = [...new Set(appended)].filter((unit) => !this.units.has(unit));
      for (const unit of added) this.units.add(unit);
      return { added, removed: [] };
    }
    const before = this.units;
    this.units = new Set(this.unitsOf(round));
    const removed = [...before].filter((unit) => !this.units.has(unit));
    for (const unit of removed) this.folded.delete(eventOfUnit(unit));
    return { added: [...this.units].filter((unit) => !before.has(unit)), removed };
  }

  /** What any round holds, in order. */
  unitsOf({ summary: { upTo }, coverage: { keys, missing } }: Round): Unit[] {
    if (keys) return this.ofKeys(keys);
    const revisions = new Map<number, Event>();
    for (const event of this.events.landmarks)
      if (event.type === "message.revised" && event.seq <= upTo) revisions.set(event.of, event);
    const held: Event[][] = [];
    let next = 1;
    for (const { from, to } of [...missing, { from: upTo + 1, to: upTo }]) {
      held.push(this.events.leading.slice(next - 1, Math.min(from - 1, upTo)));
      next = to + 1;
    }
    return this.ofEvents(held.flat(), revisions);
  }

  passages(unit: Unit): Passage[] {
    const seq = eventOfUnit(unit);
    let passages = this.folded.get(seq);
    if (!passages) {
      const event = this.events.at(seq);
      passages = event ? passagesOf(event, this.events.at) : [];
      if (this.units.has(unit)) this.folded.set(seq, passages);
    }
    return passages.filter(({ isReasoning }) => unitOf(seq, isReasoning) === unit);
  }

  private appended(last: Round, { summary, coverage }: Round): Unit[] | null {
    const { keys } = last.coverage;
    if (keys && coverage.keys)
      return startsWith(coverage.keys, keys) ? this.ofKeys(coverage.keys.subarray(keys.length)) : null;
    if (keys || coverage.keys || summary.upTo < last.summary.upTo) return null;
    const since = this.events.leading.slice(last.summary.upTo, summary.upTo);
    return since.some(isAmendment) ? null : this.ofEvents(since, new Map());
  }

  private ofKeys(keys: Float64Array): Unit[] {
    const units: Unit[] = [];
    for (const key of keys) {
      const seq = eventOfKey(key);
      units.push(unitOf(seq, isReasoningKey(key, this.events.at(seq))));
    }
    return units;
  }

  private ofEvents(events: readonly Event[], revisions: ReadonlyMap<number, Event>): Unit[] {
    return events.flatMap((event) => {
      if (!isSendable(event) && event.type !== "tools.declared") return [];
      const form = revisions.get(event.seq) ?? event;
      return hasReasoning(form) ? [unitOf(form.seq), unitOf(form.seq, true)] : [unitOf(form.seq)];
    });
  }
}
