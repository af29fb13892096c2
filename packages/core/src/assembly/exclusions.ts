import { UserError } from "../errors.ts";
import { type Amendment, type Event, type EventOf, stepOf } from "../events.ts";
import type { History } from "../history.ts";
import { inRange, mergeRanges, type Range } from "../ranges.ts";
import type { Selection } from "../selection.ts";

/** What a request changes inside the turns that it holds. */
export interface Exclusions {
  /** Why this event is left out, and with it the rest of its step. Null when it stays. */
  reasonToOmit(event: Event): string | null;
  revisionOf(seq: number): EventOf<"message.revised"> | undefined;
  /** The turns whose size differs from the one in the index. */
  touched: Range[];
  /** The same, with these turns put back from any rewind or compaction. */
  pinning(turns: readonly number[]): Exclusions;
}

export const NO_EXCLUSIONS: Exclusions = {
  reasonToOmit: () => null,
  revisionOf: () => undefined,
  touched: [],
  pinning: () => NO_EXCLUSIONS,
};

async function namedSteps(history: History, without: readonly number[]): Promise<Event[]> {
  const found = new Map((await history.eventsAt(without)).map((event) => [event.seq, event]));
  const steps = without.map((seq) => {
    const event = found.get(seq);
    if (!event) {
      throw new UserError(
        "invalid-input",
        `selection.without names event ${seq}, which this conversation does not have.`,
      );
    }
    const step = stepOf(event);
    if (step !== null) return step;
    const what = event.type === "user.message" ? "a prompt" : `a ${event.type} event`;
    throw new UserError(
      "invalid-input",
      `selection.without names event ${seq}, which is ${what} and in no step. Name a model message, call or result, or leave the whole turn out.`,
    );
  });
  return history.eventsAt(steps);
}

async function amendedTurns(history: History, amendments: readonly Amendment[]): Promise<Range[]> {
  const spans = amendments.map((event) => ("drops" in event ? event.drops : { from: event.of, to: event.of }));
  const ends = await history.eventsAt(spans.flatMap(({ from, to }) => [from, to]));
  const turnOf = new Map(ends.map(({ seq, turn }) => [seq, turn]));
  return spans.map(({ from, to }) => ({ from: turnOf.get(from) ?? 0, to: turnOf.get(to) ?? 0 }));
}

/** Reads `without` and `restore`, and the revisions, rewinds and compactions up to an event. A pin puts a dropped turn back. */
export async function loadExclusions(history: History, selection: Selection, upTo: number): Promise<Exclusions> {
  const steps = await namedSteps(history, selection.without ?? []);
  const removed = new Set(steps.map(({ seq }) => seq));

  const amendments = (await history.amendments()).filter(({ seq }) => seq <= upTo);
  const drops = amendments.filter((event) => "drops" in event);
  const revisions = new Map(amendments.filter((event) => "of" in event).map((event) => [event.of, event]));
  const restored = new Set((await history.eventsAt(selection.restore ?? [])).map(({ seq }) => seq));
  for (const seq of selection.restore ?? []) {
    if (!restored.has(seq))
      throw new UserError(
        "invalid-input",
        `selection.restore names event ${seq}, which this conversation does not have.`,
      );
    revisions.delete(seq);
  }
  const touched = mergeRanges([
    ...steps.map(({ turn }) => ({ from: turn, to: turn })),
    ...(await amendedTurns(history, amendments)),
  ]);
  const withPins = (pinned: ReadonlySet<number>): Exclusions => ({
    reasonToOmit(event) {
      if (removed.has(stepOf(event) ?? 0)) return "its step is unselected";
      const drop = pinned.has(event.turn) ? undefined : drops.find(({ drops }) => inRange(drops, event.seq));
      if (!drop) return null;
      return `${drop.type === "history.rewound" ? "rewound" : "compacted"} at event ${drop.seq}`;
    },
    revisionOf: (seq) => revisions.get(seq),
    touched,
    pinning: (turns) => withPins(new Set([...pinned, ...turns])),
  });
  return withPins(new Set(selection.turns));
}
