import type { RequestOutline } from "@context-lab/api";
import { type Event, type EventOf, QUIET, shapeOf, stepOf, type TurnEntry } from "@context-lab/core";
import { roundIndexOf, rowEventOf } from "./steps.ts";

/** A message that only leads to its calls. Reasoning that the provider sealed has nothing to read. */
export function isSilent(event: Event): boolean {
  return event.type === "model.message" && event.parts.every((part) => "text" in part && part.text.trim() === "");
}

/** The round that gave a message, if its reply is not whole. */
export function faultOf(
  unfinished: readonly RequestOutline[],
  { seq, request }: EventOf<"model.message">,
): RequestOutline | undefined {
  return unfinished.find(({ id, fidelity, upTo }) => (fidelity === "exact" ? id === request : upTo === seq - 1));
}

/** Bookkeeping has a row only when it is linked to or traced. */
export function isBookkeeping(event: Event, unfinished: readonly RequestOutline[]): boolean {
  if (shapeOf(event) === QUIET || event.type === "message.revised" || event.type === "result.uncut") return true;
  return event.type === "model.message" && isSilent(event) && !faultOf(unfinished, event);
}

export function isInRowOfCall(rounds: readonly RequestOutline[], entry: TurnEntry, event: Event): boolean {
  return event.type === "tool.result" && rowEventOf(rounds, entry, event) !== event.seq;
}

/** The index of the round whose reply gave an event or, for a prompt or injected text, of the next round to be sent. */
export function roundOfEvent(rounds: readonly RequestOutline[], event: Event): number {
  const step = event.type === "model.message" && event.injected ? null : stepOf(event);
  if (event.type === "request.saved") return rounds.findIndex(({ id }) => id === event.request);
  if (event.type === "turn.closed") return roundIndexOf(rounds, event.seq, true);
  const index = roundIndexOf(rounds, step ?? event.seq, step !== null);
  // A reply that a capture found in its first call's history came from no round on record.
  return step !== null && rounds[index]?.turn !== event.turn ? -1 : index;
}
