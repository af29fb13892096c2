import { z } from "zod";
import { type Event, TurnStatus } from "./events.ts";

/** One row of the turn index. A turn's events are numbered without a break, from `firstSeq` on. */
export const TurnEntry = z.object({
  turn: z.int(),
  firstSeq: z.int(),
  lastSeq: z.int(),
  /** A turn is `waiting` while it holds signals and no prompt yet. */
  status: z.enum([...TurnStatus.options, "running", "waiting"]),
  /** The most that the turn can add to a request's history, as an estimate. Null until it is counted. */
  tokens: z.int().nullable(),
  /** One letter an event, so that a list can be laid out before any event is loaded: see `shapeOf`. */
  shape: z.string(),
});
export type TurnEntry = z.infer<typeof TurnEntry>;

export const QUIET = "q";
export const SIGNAL = "i";
const SPOKEN = "s";
const BOOKKEEPING = new Set<Event["type"]>(["request.saved", "signal.consumed", "source.added", "plan.set"]);

/** Spoken events say something to or for the model. Quiet ones are bookkeeping, or a message that only holds calls. */
export function shapeOf(event: Event): string {
  if (event.type === "signal.received") return SIGNAL;
  const quiet =
    BOOKKEEPING.has(event.type) ||
    (event.type === "file.published" && event.step !== null) ||
    (event.type === "turn.closed" && event.status === "completed" && !event.discarded) ||
    (event.type === "model.message" && event.parts.length === 0);
  return quiet ? QUIET : SPOKEN;
}

export function isClosed({ status }: Pick<TurnEntry, "status">): boolean {
  return status !== "running" && status !== "waiting";
}
