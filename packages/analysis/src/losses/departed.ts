import { type Event, textOf } from "@context-lab/core";
import type { EventAt } from "../conversation/loaded-events.ts";
import { asksForSideJob } from "../findings/side-calls.ts";
import type { FileLedger } from "../workspace/ledger.ts";
import { type Candidate, promptCandidates, ruleCandidates, ruleFilesIn } from "./candidates.ts";
import type { RequestText } from "./request-text.ts";
import { callOf, fileCandidates, isNotable, isSameFile, valueCandidate, valuesOf } from "./results.ts";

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

/** Whether a request holds some copy of a file, as the workspace map would say. The file may have changed between two copies. */
export function holdsFile(request: RequestText, path: string, ledger: FileLedger): boolean {
  const paths =
    files.get(request) ??
    request.texts.flatMap(({ event }) => (event ? ledger.copiesWith(event) : [])).map(([held]) => held);
  files.set(request, paths);
  return paths.some((held) => isSameFile(held, path, ledger));
}

/** What may be lost with a message that `request` lacks. */
export function candidatesOf(event: Event, request: RequestText, eventAt: EventAt, ledger: FileLedger): Candidate[] {
  if (!("parts" in event)) return [];
  const call = callOf(event, eventAt);
  // A rule file that the request has in another version was changed by its author.
  const rules = ruleFilesIn(event, call).flatMap((file) =>
    ruleFilesHeld(request, eventAt).has(file.name) ? [] : ruleCandidates(event, file),
  );
  const shown = ledger.copiesWith(event).flatMap(([path, copy]) => fileCandidates(path, copy));
  if (event.type !== "tool.result") {
    const text = textOf(event.parts);
    // An app's own request for a title or a summary can pass for a prompt.
    return [...promptCandidates(event).filter(({ gist }) => !(gist && asksForSideJob(text))), ...rules, ...shown];
  }
  const values = valuesOf(event, eventAt);
  return [
    ...rules,
    ...shown,
    ...(values.length <= FEW_VALUES ? values.filter(isNotable) : []).map((value) =>
      valueCandidate(event, value, eventAt),
    ),
  ];
}
