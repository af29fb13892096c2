import type { EventAt } from "../conversation/loaded-events.ts";
import { ruleFilesIn } from "./candidates.ts";
import type { RequestText } from "./request-text.ts";
import { callOf, readsOf } from "./results.ts";

const ruleFiles = new WeakMap<RequestText, Set<string>>();
const files = new WeakMap<RequestText, string[]>();

/** The names of the rule files that a request holds. */
export function ruleFilesHeld(request: RequestText, eventAt: EventAt): Set<string> {
  const known = ruleFiles.get(request);
  if (known) return known;
  const names = new Set<string>();
  for (const [form, about] of new Map(request.texts.map(({ event, about }) => [event, about]))) {
    if (!form || !about) continue;
    const sent = form.type === "message.revised" ? { ...about, parts: form.parts } : about;
    for (const { name } of ruleFilesIn(sent, callOf(about, eventAt))) names.add(name);
  }
  ruleFiles.set(request, names);
  return names;
}

/** The files of which a request holds a read, as it was returned. */
export function filesHeld(request: RequestText, eventAt: EventAt): string[] {
  const paths =
    files.get(request) ??
    request.texts.flatMap(({ event }) => (event ? readsOf(event, eventAt) : [])).map(({ path }) => path);
  files.set(request, paths);
  return paths;
}
