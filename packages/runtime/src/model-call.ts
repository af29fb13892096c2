import { setTimeout as sleep } from "node:timers/promises";
import { type Block, messageOf, type NewRequest, type RequestOutcome } from "@context-lab/core";
import type { ModelResponse } from "@context-lab/fixture";
import { decodeContent } from "@context-lab/ingest";
import { judgeResponse } from "@context-lab/wire";
import { type ChosenModel, send, withKeyAdvice } from "./providers/models.ts";
import { retryDelay } from "./providers/retry.ts";
import type { Runtime } from "./runtime.ts";

export type CallResult = RequestOutcome & { blocks: Block[] };

/** Sends bytes that are already saved. Whatever goes wrong is an outcome, with the response if one came. */
async function callOnce(
  runtime: Runtime,
  model: ChosenModel,
  request: NewRequest,
  id: string,
  cancel?: AbortSignal,
): Promise<CallResult> {
  let response: ModelResponse | null = null;
  const unanswered = { usage: null, blocks: [] };
  const failed = (text: string): CallResult =>
    cancel?.aborted
      ? { ...unanswered, status: "interrupted", text: messageOf(cancel.reason), response }
      : { ...unanswered, status: "failed", text, response };

  const arrival = runtime.arrivals.begin(id, request.format);
  try {
    response = await send(runtime, model, request, { cancel, onData: arrival.add });
    const { verdict, text, usage, blocks } = judgeResponse(
      request.format,
      response.status,
      decodeContent(response.body, response.headers),
    );
    if (verdict === "answered") return { status: "answered", text, usage, response, blocks };
    return failed(
      response.broken
        ? `The reply broke off: ${response.broken}.`
        : withKeyAdvice(runtime, model, response.status, text),
    );
  } catch (error) {
    return failed(`The call to the model failed: ${messageOf(error)}`);
  } finally {
    arrival.end();
  }
}

/** How the attempts at one call are kept. */
export interface AttemptLog {
  save(request: NewRequest): Promise<string>;
  /** Is given every attempt but the last, which is the caller's to record. */
  giveUp(id: string, result: CallResult): Promise<void>;
  /** Asked for after each save. */
  cancel?(): Promise<AbortSignal>;
}

/** Saves a request and sends it. A remote failure that may pass is tried again, each time as a request of its own. */
export async function callModel(
  runtime: Runtime,
  model: ChosenModel,
  request: NewRequest,
  log: AttemptLog,
): Promise<{ id: string; result: CallResult }> {
  for (let attempt = 1; ; attempt++) {
    const id = await log.save({
      ...request,
      attempt,
      at: attempt === 1 ? request.at : runtime.clock.now().toISOString(),
    });
    const signal = await log.cancel?.();
    const result = await callOnce(runtime, model, request, id, signal);
    const mayPass = result.status === "failed" && model.upstream !== null;
    const delay = mayPass ? retryDelay(result.response, attempt, runtime.patience, runtime.clock.now()) : null;
    if (delay === null) return { id, result };
    await log.giveUp(id, result);
    const waited = await sleep(delay, true, { signal }).catch(() => false);
    if (!waited) return { id, result: { ...result, status: "interrupted" } };
  }
}
