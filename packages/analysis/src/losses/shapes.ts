import { z } from "zod";

export const LossKind = z.enum(["prompt", "rule", "file", "value"]);
export type LossKind = z.infer<typeof LossKind>;

/** `window` is an agent that leaves messages out, `cleared` one that changes them, and `cut` one that shortens a new result. */
export const DropCause = z.enum(["compaction", "selection", "window", "cleared", "cut", "provider"]);
export type DropCause = z.infer<typeof DropCause>;

export const Loss = z
  .object({
    kind: LossKind,
    /** A sentence, a rule, a file's path or a value. */
    text: z.string(),
    /** The stretches of `text` that the request holds nowhere, as offsets for `slice`. */
    gone: z.array(z.object({ start: z.int(), end: z.int() })),
    /** The event that held it, with its turn. */
    event: z.int(),
    turn: z.int(),
    /** The rule's file, or the call that returned the file or the value. */
    source: z.string().nullable(),
    /** The first request without it. */
    request: z.string(),
    /** How it mattered, with the event that shows it and the request that this event belongs to. */
    later: z.string().nullable(),
    laterAt: z.object({ event: z.int(), request: z.string() }).nullable(),
    /** A later request that has it again. Where `whole` is false, that request has only the words that were gone. */
    back: z.object({ request: z.string(), whole: z.boolean() }).nullable(),
    /** A text of it that a trace does not find in `request`. */
    trace: z.string(),
    /** Whether a replay can send its event again. */
    restorable: z.boolean(),
    /** A higher weight is more telling. Only the order means anything. */
    weight: z.number(),
  })
  .meta({ id: "Loss" });
export type Loss = z.infer<typeof Loss>;

/** One request that lacks something which the conversation had just before it. */
export const ContextDrop = z
  .object({
    request: z.string(),
    cause: DropCause,
    /** The event with the summary, for a compaction. */
    compaction: z.int().nullable(),
    /** The most telling first. */
    losses: z.array(Loss),
    /** How many further sentences and rules of long texts are gone, and not listed. */
    more: z.int(),
    /** What may or may not have reached the model, and why that cannot be known. These are no losses. */
    unknown: z.array(z.object({ reason: z.string(), items: z.array(Loss) })),
    /** The parts of the request that a log does not record, and that were therefore not searched. */
    unrecorded: z.array(z.string()),
  })
  .meta({ id: "ContextDrop" });
export type ContextDrop = z.infer<typeof ContextDrop>;

/** Every loss of some drops, the most telling first. Equals stay in the order of their requests. */
export function lossesOf(drops: readonly ContextDrop[]): Loss[] {
  return drops.flatMap(({ losses }) => losses).sort((a, b) => b.weight - a.weight);
}
