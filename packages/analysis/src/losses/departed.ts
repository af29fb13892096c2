import { type Event, textOf } from "@context-lab/core";
import type { EventAt } from "../conversation/loaded-events.ts";
import { asksForSideJob } from "../findings/side-calls.ts";
import { type Candidate, promptCandidates, ruleCandidates, ruleFilesIn } from "./candidates.ts";
import type { RequestText } from "./request-text.ts";
import { callOf, fileCandidates, isNotable, readsOf, valueCandidate, valuesOf } from "./results.ts";
import { isSamePath } from "./spellings.ts";

/** In a result with more values than this, none stands out. */
const FEW_VALUES = 8;

const ruleFiles = new WeakMap<RequestText, Set<string>>();
const files = new WeakMap<RequestText, string[]>();

/** The names of the rule files that a request holds. */
function ruleFilesHeld(request: RequestText, eventAt: EventAt): Set<string> {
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

/** Whether a request holds some read of a file, as it was returned. The file may have changed between two reads. */
export function holdsFile(request: RequestText, path: string, eventAt: EventAt): boolean {
  const paths =
    files.get(request) ??
    request.texts.flatMap(({ event }) => (event ? readsOf(event, eventAt) : [])).map((read) => read.path);
  files.set(request, paths);
  return paths.some((held) => isSamePath(held, path));
}

/** What may be lost with a message that `request` lacks. */
export function candidatesOf(event: Event, request: RequestText, eventAt: EventAt): Candidate[] {
  if (!("parts" in event)) return [];
  const call = callOf(event, eventAt);
  // A rule file that the request has in another version was changed by its author.
  const rules = ruleFilesIn(event, call).flatMap((file) =>
    ruleFilesHeld(request, eventAt).has(file.name) ? [] : ruleCandidates(event, file),
  );
  const text = textOf(event.parts);
  if (event.type !== "tool.result") {
    // An app's own request for a title or a summary can pass for a prompt.
    return [...promptCandidates(event).filter(({ gist }) => !(gist && asksForSideJob(text))), ...rules];
  }
  const values = valuesOf(event, eventAt);
  return [
    ...rules,
    ...(call ? fileCandidates(event, call, text, readsOf(event, eventAt)) : []),
    ...(values.length <= FEW_VALUES ? values.filter(isNotable) : []).map((value) =>
      valueCandidate(event, value, eventAt),
    ),
  ];
}
