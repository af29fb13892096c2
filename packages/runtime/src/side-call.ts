import type { NewRequest, ReplayResult } from "@context-lab/core";
import type { Lease } from "@context-lab/store";
import { callModel } from "./model-call.ts";
import { type ChosenModel, checkCallable } from "./providers/models.ts";
import type { Runtime } from "./runtime.ts";

/** Sends a request that is no round of a turn. It is saved first, like any other, but it runs no tool and adds no event. */
export async function sendSideCall(
  runtime: Runtime,
  conversation: string,
  model: ChosenModel,
  request: NewRequest,
  cancel?: AbortSignal,
): Promise<ReplayResult> {
  const { store } = runtime;
  checkCallable(runtime, model);
  const lease: Lease = await store.write(conversation, (writer) => writer.acquire("call"));
  return store.holding(lease, async () => {
    const { id, result } = await callModel(runtime, model, request, {
      save: (attempt) => store.writeUnder(lease, (writer) => writer.saveRequest(lease, attempt)),
      giveUp: (failed, outcome) => store.writeUnder(lease, (writer) => writer.finishRequest(failed, outcome)),
      ...(cancel && { cancel: async () => cancel }),
    });
    await store.writeUnder(lease, async (writer) => {
      await writer.finishRequest(id, result);
      await writer.release(lease);
    });
    return result.status === "answered"
      ? { request: id, answer: result.text }
      : { request: id, answer: null, error: result.text };
  });
}
