import { type Amendment, type Event, groupByTurn, isAmendment } from "./events.ts";
import { fromRanges, mergeRanges, type Range } from "./ranges.ts";

/** What assembly may read of one conversation. Events come in order. */
export interface History {
  /** Token counts from the turn index, without loading events. A turn that was never counted is absent. */
  turnTokens(turns: readonly Range[]): Promise<Map<number, number>>;
  eventsOfTurns(turns: readonly Range[]): Promise<Event[]>;
  eventsAt(seqs: readonly number[]): Promise<Event[]>;
  amendments(): Promise<Amendment[]>;
}

/** Estimates each text's tokens. Asynchronous, so that counts can be kept in a store. */
export type TokenCounter = (texts: readonly string[]) => Promise<number[]>;

/** A history of events that are at hand. */
export function memoryHistory(events: readonly Event[]): History {
  const byTurn = groupByTurn(events);
  const last = events.at(-1)?.turn ?? 0;
  const amendments = events.filter(isAmendment);
  return {
    turnTokens: async () => new Map(),
    eventsOfTurns: async (turns) =>
      fromRanges(mergeRanges(turns.map(({ from, to }) => ({ from, to: Math.min(to, last) })))).flatMap(
        (turn) => byTurn.get(turn) ?? [],
      ),
    eventsAt: async (seqs) => {
      const wanted = new Set(seqs);
      return events.filter(({ seq }) => wanted.has(seq));
    },
    amendments: async () => amendments,
  };
}

/** A history as it would be with `pending` appended. A preview reads this, so that it saves nothing. */
export function withPending(history: History, pending: readonly Event[]): History {
  const added = memoryHistory(pending);
  const end = pending[0]?.seq ?? Number.POSITIVE_INFINITY;
  const join = (stored: Event[], extra: Event[]): Event[] => [...stored.filter(({ seq }) => seq < end), ...extra];
  return {
    ...history,
    eventsOfTurns: async (turns) => join(await history.eventsOfTurns(turns), await added.eventsOfTurns(turns)),
    eventsAt: async (seqs) => join(await history.eventsAt(seqs), await added.eventsAt(seqs)),
  };
}
