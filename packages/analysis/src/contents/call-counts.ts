import { type Event, type ToolDefinition, wireName } from "@context-lab/core";
import type { Diagnosis } from "../conversation/diagnosis.ts";
import type { Records } from "../conversation/inspector.ts";

/** How often a conversation calls a tool. Undefined where that cannot be known. */
export type CallCounter = (tool: ToolDefinition) => number | undefined;

/** The calls among the first `events` events, by tool. */
interface Counted {
  events: number;
  calls: Map<string, Set<number>>;
}

const countedOf = new WeakMap<Diagnosis, Counted>();

/** Tools travel under names with fewer kinds of character than events have, and a call in the default namespace leaves that out. */
function keyOf(name: string): string {
  return wireName(name)
    .replace(/_+/g, "_")
    .replace(/^functions_/, "");
}

/** A provider runs its own tools, such as a web search, inside a reply. They have no parameters, and their calls are no events. */
function mayRunAtProvider({ schema }: ToolDefinition): boolean {
  return !("properties" in schema) && (schema.type === undefined || schema.type === "object");
}

async function eventsSince(store: Records, conversation: string, known: number, count: number): Promise<Event[]> {
  if (known === 0) return store.eventsOfTypes(conversation, ["tool.call"]);
  if (known >= count) return [];
  return (await store.eventsInRanges([{ conversation, from: known + 1, to: count }])).get(conversation) ?? [];
}

/** Reads only the events that have come since it was last asked. */
export async function countCalls(store: Records, diagnosis: Diagnosis): Promise<CallCounter> {
  const counted: Counted = countedOf.get(diagnosis) ?? { events: 0, calls: new Map() };
  countedOf.set(diagnosis, counted);
  const { events: count } = await store.getConversation(diagnosis.id);
  for (const event of await eventsSince(store, diagnosis.id, counted.events, count)) {
    if (event.type !== "tool.call") continue;
    const key = keyOf(event.namespace ? `${event.namespace}.${event.name}` : event.name);
    counted.calls.set(key, (counted.calls.get(key) ?? new Set<number>()).add(event.seq));
  }
  counted.events = Math.max(counted.events, count);
  return (tool) => counted.calls.get(keyOf(tool.name))?.size ?? (mayRunAtProvider(tool) ? undefined : 0);
}
