import type { RequestBlock } from "./call.ts";
import type { ConversationIndex } from "./conversation-index.ts";
import { areAlike } from "./likeness.ts";

// An agent is known by its front: its instructions and its tools.

type WithBlocks = { blocks: readonly RequestBlock[] };

export function longest(texts: readonly string[]): string {
  return texts.reduce((best, text) => (text.length > best.length ? text : best), "");
}

/** Many rules ask for a request's front, and it may have thousands of other blocks. */
const fronts = new WeakMap<readonly RequestBlock[], RequestBlock[]>();

/** With the tools that are declared later on. */
function frontOf(blocks: readonly RequestBlock[]): RequestBlock[] {
  const known = fronts.get(blocks) ?? blocks.filter(({ front, block }) => front || block.kind === "tool-definition");
  fronts.set(blocks, known);
  return known;
}

export function instructionsOf({ blocks }: WithBlocks): string {
  return longest(frontOf(blocks).flatMap(({ block }) => (block.kind === "system" ? [block.text] : [])));
}

/** The instructions that a conversation opened with. */
export function ownInstructions(history: ConversationIndex): string {
  return longest(history.instructions.filter(({ event }) => event.turn === 0).map((slot) => slot.text));
}

/** Whether these are the instructions that a conversation opened with, or an edit of them. */
export function areOwnInstructions(text: string, history: ConversationIndex): boolean {
  const known = ownInstructions(history);
  return text === known || areAlike(text, known);
}

/** Whether a call seems to come from the agent that a conversation belongs to. */
export function hasSameFront(request: WithBlocks, history: ConversationIndex): boolean {
  const tools = frontOf(request.blocks).filter(({ block }) => block.kind === "tool-definition");
  const sameTools =
    tools.length > 0 && tools.length === history.tools.size && tools.every(({ key }) => history.tools.has(key ?? ""));
  // A history that is pasted into a further block of instructions may outgrow the agent's own.
  const known = tools.length + history.tools.size === 0 ? ownInstructions(history) : null;
  const keepsOwn = frontOf(request.blocks).some(({ block }) => block.kind === "system" && block.text === known);
  return history.length === 0 || sameTools || keepsOwn || areOwnInstructions(instructionsOf(request), history);
}
