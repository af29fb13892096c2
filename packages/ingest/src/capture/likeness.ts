import { type Block, roleOf } from "@context-lab/core";
import { canonicalArguments } from "./keys.ts";
import type { Reading } from "./reading.ts";
import type { Slot, Thread } from "./thread.ts";

const SHORTEST_QUOTE = 8;

/** Whether one text reads as an edit of the other: one holds the other, or they share half at their ends. */
export function areAlike(one: string, other: string): boolean {
  const [short = "", long = ""] = [one.trim(), other.trim()].sort((a, b) => a.length - b.length);
  if (short.length >= SHORTEST_QUOTE && long.includes(short)) return true;
  let [start, end] = [0, 0];
  while (start < short.length && short[start] === long[start]) start++;
  while (start + end < short.length && short.at(-1 - end) === long.at(-1 - end)) end++;
  return start + end >= Math.max(SHORTEST_QUOTE, short.length / 2);
}

/** Whether a text opens the way that agents introduce a summary of what they dropped. */
export function readsAsSummary(text: string): boolean {
  return /summar(y|ised|ized)|compacted|conversation so far|(previous|earlier) conversation/i.test(text.slice(0, 300));
}

export function isSameKind(block: Block, { kind, role }: Slot): boolean {
  if (block.kind === "tool-call") return kind === "call";
  return (block.kind === "user" || block.kind === "model" ? "text" : block.kind) === kind && roleOf(block) === role;
}

/** Whether a block that matches nothing exactly is a changed form of the slot that stands in its place. */
export function isFormOf(block: Block, slot: Slot): boolean {
  const { event, text } = slot;
  if (!isSameKind(block, slot)) return false;
  if (block.kind === "tool-call" && event.type === "tool.call") {
    return (
      block.name === event.name &&
      (block.id === event.callId || canonicalArguments(block.arguments) === canonicalArguments(text))
    );
  }
  if (block.kind !== "user" && block.kind !== "model") return true;
  if (readsAsSummary(block.text) && !readsAsSummary(text)) return false;
  return areAlike(block.text, text) || canonicalArguments(block.text) === canonicalArguments(text);
}

function longest(texts: readonly string[]): string {
  return texts.reduce((best, text) => (text.length > best.length ? text : best), "");
}

/** Whether a call seems to come from the agent that a conversation belongs to. */
export function hasSameFront({ blocks }: Reading, thread: Thread): boolean {
  const own = longest(blocks.flatMap(({ front, block }) => (front && block.kind === "system" ? [block.text] : [])));
  const known = thread.instructions.filter(({ event }) => event.turn === 0).map(({ text }) => text);
  const tools = blocks.filter(({ block }) => block.kind === "tool-definition");
  const sameTools =
    tools.length > 0 && tools.length === thread.tools.size && tools.every(({ key }) => thread.tools.has(key ?? ""));
  return thread.events.length === 0 || own === longest(known) || areAlike(own, longest(known)) || sameTools;
}
