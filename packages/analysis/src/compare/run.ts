import type { Conversation, Event, RequestSummary } from "@context-lab/core";
import type { Diagnoser } from "../conversation/diagnoses.ts";
import type { Diagnosis } from "../conversation/diagnosis.ts";
import { billedCalls } from "../cost/billed-calls.ts";
import type { Round } from "../trace/holders.ts";
import type { ComparedPlace } from "./shapes.ts";

/** One side of a comparison, as it stood when it was read. */
export interface Run {
  conversation: Conversation;
  diagnosis: Diagnosis;
  rounds: readonly Round[];
  events: readonly Event[];
  /** The whole summary of each round, by its id. */
  calls: ReadonlyMap<string, RequestSummary>;
  /** The index of each round, by its id. */
  indexes: ReadonlyMap<string, number>;
  /** Whether any request was recorded, and is not only rebuilt from events. */
  hasBodies: boolean;
  /** Whether any request is known byte for byte, as those of a log are not. */
  isExact: boolean;
}

export async function readRun(diagnoser: Diagnoser, id: string): Promise<Run> {
  const conversation = await diagnoser.store.getConversation(id);
  const diagnosis = diagnoser.diagnoses.memo(id);
  const rounds = await diagnosis.sight();
  // The diagnosis goes on adding to its own list while the conversation grows.
  const events = [...(await diagnosis.events.all())];
  const calls = await billedCalls(diagnoser, diagnosis);
  return {
    ...{ conversation, diagnosis, rounds, events },
    calls: new Map(calls.map((call) => [call.id, call])),
    indexes: new Map(rounds.map(({ summary }, at) => [summary.id, at])),
    hasBodies: rounds.some(({ summary }) => summary.fidelity !== "reconstructed"),
    isExact: rounds.some(({ summary }) => summary.fidelity === "exact"),
  };
}

/** The index of the first round that was sent once an event had happened, or the number of rounds if none was. */
export function roundAfter({ rounds }: Run, seq: number): number {
  let low = 0;
  for (let high = rounds.length; low < high; ) {
    const middle = (low + high) >> 1;
    if ((rounds[middle]?.summary.upTo ?? 0) < seq) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function placeOfRound({ rounds }: Run, index: number, event: number | null = null): ComparedPlace | null {
  const summary = rounds[index]?.summary;
  return summary ? { turn: summary.turn, request: summary.id, number: index + 1, event } : null;
}

/** What the model wrote belongs to the round that it answers, and anything else to the first round after it. */
export function placeOfEvent(run: Run, { seq, turn, type }: Event): ComparedPlace {
  const isReply = type === "model.message" || type === "tool.call" || type === "turn.closed";
  const place = placeOfRound(run, roundAfter(run, seq) - (isReply ? 1 : 0), seq);
  // A log has a compaction at the end of one turn, where a capture sees it at the start of the next.
  if (place && (place.turn === turn || (type === "history.compacted" && place.turn === turn + 1))) return place;
  return { turn, request: null, number: null, event: seq };
}
