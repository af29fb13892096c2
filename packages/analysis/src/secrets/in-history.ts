import { type Event, inRange, type RequestSummary } from "@context-lab/core";
import { inForce, isSendable } from "@context-lab/request";
import type { Diagnosis } from "../conversation/diagnosis.ts";
import { secretsIn } from "./find.ts";

const EVENTS_AT_ONCE = 200;

/** Each later request of a conversation holds nearly the same events. */
const searched = new WeakMap<Event, string[]>();

/** What an event puts into a body, as JSON like the body. */
function sentJson(event: Event): string {
  if (event.type === "tool.call") return event.arguments;
  return JSON.stringify("parts" in event ? event.parts : "tools" in event ? event.tools : null);
}

/** The kinds of secret in a reconstructed request, from the events that it holds, so that its bytes need not be built. */
export async function secretsInHistory(
  diagnosis: Diagnosis,
  { upTo }: Pick<RequestSummary, "upTo">,
): Promise<string[]> {
  await diagnosis.sight();
  const events = (await diagnosis.events.all()).slice(0, upTo);
  const { dropped, revisions } = inForce(events);
  const kinds = new Set<string>();
  let fresh = 0;
  for (const event of events) {
    const isSent = isSendable(event) || (event.type === "tools.declared" && event.turn === 0);
    if (!isSent || dropped.some((range) => inRange(range, event.seq))) continue;
    const form = revisions.get(event.seq) ?? event;
    if (!searched.has(form)) {
      searched.set(form, secretsIn(sentJson(form)));
      if (++fresh % EVENTS_AT_ONCE === 0) await diagnosis.yieldToEventLoop();
    }
    for (const kind of searched.get(form) ?? []) kinds.add(kind);
  }
  return [...kinds];
}
