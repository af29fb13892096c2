import { areAlike } from "./likeness.ts";
import type { Reading } from "./reading.ts";
import type { Thread } from "./thread.ts";

// An agent is known by its front: its instructions and its tools.

export function longest(texts: readonly string[]): string {
  return texts.reduce((best, text) => (text.length > best.length ? text : best), "");
}

export function instructionsOf({ blocks }: Reading): string {
  return longest(blocks.flatMap(({ front, block }) => (front && block.kind === "system" ? [block.text] : [])));
}

/** Whether these are the instructions that a conversation opened with, or an edit of them. */
export function areOwnInstructions(text: string, thread: Thread): boolean {
  const known = longest(thread.instructions.filter(({ event }) => event.turn === 0).map((slot) => slot.text));
  return text === known || areAlike(text, known);
}

/** Whether a call seems to come from the agent that a conversation belongs to. */
export function hasSameFront(reading: Reading, thread: Thread): boolean {
  const tools = reading.blocks.filter(({ block }) => block.kind === "tool-definition");
  const sameTools =
    tools.length > 0 && tools.length === thread.tools.size && tools.every(({ key }) => thread.tools.has(key ?? ""));
  return thread.events.length === 0 || sameTools || areOwnInstructions(instructionsOf(reading), thread);
}
