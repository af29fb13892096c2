import { SPOKEN, type TurnEntry } from "@context-lab/core";

export type HistoryRow = { key: string; entry: TurnEntry } & (
  | { kind: "turn" }
  | { kind: "event"; seq: number }
  | { kind: "more"; count: number }
);

const FOLDED_HEAD = 4;
const FOLDED_TAIL = 2;

export const turnKey = (turn: number): string => `t${turn}`;
export const eventKey = (seq: number): string => `e${seq}`;

/** A folded turn shows how its talk begins and ends. An unfolded one shows every event, bookkeeping too. */
function rowsOfTurn(entry: TurnEntry, unfolded: boolean): HistoryRow[] {
  const events = [...entry.shape].flatMap((letter, index): HistoryRow[] => {
    const seq = entry.firstSeq + index;
    return unfolded || letter === SPOKEN ? [{ kind: "event", key: eventKey(seq), entry, seq }] : [];
  });
  const header: HistoryRow = { kind: "turn", key: turnKey(entry.turn), entry };
  if (unfolded || events.length <= FOLDED_HEAD + FOLDED_TAIL + 1) return [header, ...events];
  const more: HistoryRow = {
    kind: "more",
    key: `m${entry.turn}`,
    entry,
    count: entry.shape.length - FOLDED_HEAD - FOLDED_TAIL,
  };
  return [header, ...events.slice(0, FOLDED_HEAD), more, ...events.slice(-FOLDED_TAIL)];
}

export function historyRows(turns: readonly TurnEntry[], unfolded: ReadonlySet<number>): HistoryRow[] {
  return turns.flatMap((entry) => rowsOfTurn(entry, unfolded.has(entry.turn)));
}

/** The turn that holds an event. */
export function turnAt(turns: readonly TurnEntry[], seq: number): TurnEntry | undefined {
  let [low, high] = [0, turns.length - 1];
  while (low <= high) {
    const middle = (low + high) >> 1;
    const entry = turns[middle];
    if (!entry || seq < entry.firstSeq) high = middle - 1;
    else if (seq > entry.lastSeq) low = middle + 1;
    else return entry;
  }
  return undefined;
}
