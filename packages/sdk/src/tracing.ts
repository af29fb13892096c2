import { resolveRequest, type Trace, trace } from "@context-lab/analysis";
import { UserError } from "@context-lab/core";
import type { ContextLab } from "./open.ts";

/** A trace that answers for the round which `named` gives by its number or its id, or else for the last. `request` is that id. */
export async function traceAt(
  lab: ContextLab,
  conversation: string,
  text: string,
  named?: string | number,
): Promise<{ result: Trace; request: string | undefined }> {
  const request = named === undefined ? undefined : await resolveRequest(lab.store, conversation, named);
  const result = await trace(lab, conversation, text, request);
  if (request && !result.requests.some(({ id }) => id === request))
    throw new UserError("invalid-input", `${request} is a replay or a side call, and a trace follows only rounds.`);
  return { result, request };
}
