import { blockText, type Conversation, isRecord, tryJson } from "@context-lab/core";
import { type Alignment, sequenceOf } from "./alignment.ts";
import { areOwnInstructions, instructionsOf } from "./fronts.ts";
import type { ReadBlock, Reading } from "./reading.ts";
import type { Thread } from "./thread.ts";

const SHORTEST_TASK = 12;

type Parent = Conversation["parent"];

/** The open call whose arguments hold one of these prompts. Another agent may also get its task inside a template. */
function callThatAsks(reading: Reading, asked: readonly ReadBlock[], thread: Thread): Parent {
  const open = thread
    .openCalls()
    .filter(({ callId }) => !reading.blocks.some(({ block }) => "id" in block && block.id === callId));
  if (open.length === 0) return null;
  const prompts = asked.map(({ block }) => blockText(block).trim()).filter(({ length }) => length >= SHORTEST_TASK);
  const isOther = !areOwnInstructions(instructionsOf(reading), thread);
  const asks = (input: string, prompt: string): boolean => {
    const values = tryJson(input);
    const isTask = (value: unknown): boolean =>
      typeof value === "string" && value.length >= SHORTEST_TASK && /\s/.test(value) && prompt.includes(value);
    return (
      input.includes(JSON.stringify(prompt).slice(1, -1)) ||
      (isOther && isRecord(values) && Object.values(values).some(isTask))
    );
  };
  const call = open.find((each) => prompts.some((prompt) => asks(each.arguments, prompt)));
  return call ? { id: thread.id, seq: call.seq, kind: "sub-agent" } : null;
}

/** The call that gave its task to a sub-agent that starts afresh. */
export function delegation(reading: Reading, thread: Thread): Parent {
  const { sequence, body } = sequenceOf(reading.blocks);
  return body > 0 ? null : callThatAsks(reading, sequence, thread);
}

/** The same for one that inherits the history, and so overlaps its parent. */
export function forkedFrom(reading: Reading, { sequence, body, slots }: Alignment, thread: Thread): Parent {
  const asked = sequence.slice(body).filter((read) => !slots.has(read));
  return asked.length > 0 ? callThatAsks(reading, asked, thread) : null;
}

export function childOf(thread: Thread): Parent {
  return { id: thread.id, seq: thread.openCalls().at(-1)?.seq ?? thread.events.length, kind: "sub-agent" };
}
