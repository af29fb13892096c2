import { blockText, excerpt, plural, roleOf } from "@context-lab/core";
import { eventOf, pathOf, type SeenBlock } from "../view.ts";
import type { Fault, Scene } from "./detector.ts";

/** A shorter exchange than this, such as "go on" and "OK", repeats in ordinary talk. */
const SHORTEST_CHARS = 24;
/** So does a round of such nudges, so a run that does not begin the history must say more. */
const SHORTEST_LATER_CHARS = 120;

/** Ids are left out, since a history that is sent twice often gets fresh ones. */
function isSameContent({ block: one }: SeenBlock, { block: other }: SeenBlock): boolean {
  return one.kind === other.kind && blockText(one) === blockText(other);
}

/** A run of messages that stands twice. It is no fault when the model really gave the second reply, to a prompt said again. */
export function duplicateHistory({ view, events }: Scene): Fault[] {
  const talk = view.blocks.filter(
    ({ block, traced }) => roleOf(block) !== "system" && block.kind !== "reasoning" && !traced.source,
  );
  const firstOfEvent = new Map<number | undefined, number>();
  const isRepeatedReply = (seen: SeenBlock, at: number): boolean => {
    const event = events[(seen.traced.events[0] ?? 0) - 1];
    const step = event?.type === "tool.call" ? events[event.step - 1] : event;
    const wasGiven = step?.type === "model.message" && step.request !== undefined;
    return roleOf(seen.block) === "model" && (!wasGiven || (firstOfEvent.get(eventOf(seen)) ?? at) < at - 1);
  };
  for (const [at, seen] of talk.entries()) if (!firstOfEvent.has(eventOf(seen))) firstOfEvent.set(eventOf(seen), at);
  // Most requests hold only replies that were recorded, each once.
  if (!talk.some(isRepeatedReply)) return [];

  const firstOfPrompt = new Map<string, number>();
  for (const [at, seen] of talk.entries()) {
    if (seen.block.kind !== "user") continue;
    const first = firstOfPrompt.get(seen.block.text);
    if (first === undefined) firstOfPrompt.set(seen.block.text, at);
    const original = talk[first ?? -1];
    if (first === undefined || !original) continue;
    const copy = talk.slice(at, at + (at - first));
    const end = copy.findIndex((each, offset) => !isSameContent(each, talk[first + offset] ?? seen));
    const run = end < 0 ? copy : copy.slice(0, end);
    const prompts = new Set(run.flatMap(({ block }) => (block.kind === "user" ? [block.text] : [])));
    const chars = run.reduce((sum, { block }) => sum + blockText(block).length, 0);
    // One exchange that stands twice counts only when it is the whole history so far.
    const isHistory =
      (prompts.size > 1 && (first === 0 || chars >= SHORTEST_LATER_CHARS)) ||
      (first === 0 && end < 0 && chars >= SHORTEST_CHARS) ||
      eventOf(seen) === eventOf(original);
    if (!isHistory || !run.some((each, offset) => isRepeatedReply(each, at + offset))) continue;
    return [
      {
        kind: "duplicate-history",
        events: original.traced.events.slice(0, 1),
        message: `${plural(run.length, "block")} from ${pathOf(view, seen)} on repeat those from ${pathOf(view, original)} on.`,
        evidence: `Both begin “${excerpt(seen.block.text, 120)}”`,
        remedy: "Send the history once. Often the client resends the chat while a memory layer loads it too.",
      },
    ];
  }
  return [];
}
