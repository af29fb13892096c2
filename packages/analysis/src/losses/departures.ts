import { type Event, inRange, type Range } from "@context-lab/core";
import type { EventAt } from "../conversation/loaded-events.ts";
import type { Round } from "../trace/holders.ts";
import { formOf } from "../trace/passages.ts";
import { type Change, eventOfUnit, type Holdings, unitOf } from "./held.ts";
import type { DropCause } from "./shapes.ts";

/** What changed from one round to the next. */
export interface Step extends Change {
  round: Round;
  previous: Round | undefined;
  /** The events that happened between the two. */
  since: readonly Event[];
}

export interface Departures {
  /** The messages whose text has gone, in order. An uncut output stands for the part of it that was cut off. */
  events: Event[];
  /** A rewind took all that has gone. The person chose that, so it is no loss, and `events` never has what a rewind took. */
  isRewind: boolean;
  cause: DropCause;
  compaction: number | null;
}

const MAY_BE_LOST: readonly Event["type"][] = [
  "user.message",
  "system.message",
  "harness.message",
  "tool.result",
  "signal.received",
  "result.uncut",
];

/** A signal may wait for a later turn, so it is due only once it has been shown. */
function dueWith(event: Event): number[] {
  if (event.type === "signal.consumed") return [event.of];
  return event.type !== "signal.received" && MAY_BE_LOST.includes(event.type) ? [event.seq] : [];
}

function causeOf({ round, previous, since }: Step, gone: readonly Event[]): Pick<Departures, "cause" | "compaction"> {
  const { ignoredBefore, selection, keys } = round.coverage;
  const byProvider = ignoredBefore !== (previous?.coverage.ignoredBefore ?? null) ? ignoredBefore : null;
  const compaction = since.findLast(({ type }) => type === "history.compacted")?.seq ?? byProvider;
  if (compaction !== null) return { cause: "compaction", compaction };
  if (keys && selection) return { cause: "selection", compaction };
  const revised = new Set(since.map(formOf));
  const others = gone.filter(({ type }) => type !== "result.uncut");
  if (gone.length > 0 && others.length === 0) return { cause: "cut", compaction };
  return { cause: others.every((event) => revised.has(formOf(event) ?? event.seq)) ? "cleared" : "window", compaction };
}

/** What a round lacks of the round before and of what was said since. A result may be summarised before any request held it. */
export function departuresOf(step: Step, holdings: Holdings, rewound: readonly Range[], eventAt: EventAt): Departures {
  const due = step.since.flatMap(dueWith).map((seq) => unitOf(seq));
  const messageOf = (event: Event): number => formOf(event) ?? event.seq;
  const gone = [...step.removed, ...due.filter((unit) => !holdings.units.has(unit))].flatMap((unit) => {
    const event = eventAt(eventOfUnit(unit));
    return event && !rewound.some((range) => inRange(range, messageOf(event))) ? [{ unit, event }] : [];
  });
  const said = gone.flatMap(({ unit, event }) => (unit === unitOf(event.seq) ? [event] : []));
  const messages = said.flatMap((event) => (event.type === "message.revised" ? (eventAt(event.of) ?? []) : [event]));
  const why = causeOf(step, said);
  return {
    events: [...new Set(messages)].filter(({ type }) => MAY_BE_LOST.includes(type)).sort((a, b) => a.seq - b.seq),
    isRewind: step.removed.length > 0 && gone.length === 0 && why.compaction === null,
    ...why,
  };
}
