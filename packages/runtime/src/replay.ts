import { type Preview, type ReplayInput, type ReplayResult, toBytes } from "@context-lab/core";
import type { NewRequest } from "@context-lab/store";
import { type PreparedRequest, prepareEdit, prepareRequest } from "@context-lab/wire";
import { type OpenedRequest, openRequest } from "./inspect.ts";
import { callModel } from "./model-call.ts";
import { previewOf } from "./round-request.ts";
import { findModel, type Runtime } from "./runtime.ts";
import { checkPins } from "./turn-plan.ts";

/** With a selection, the request is rebuilt from the original's saved state and clock, so that only the selection differs. */
async function derive(
  { store, meter }: Runtime,
  original: OpenedRequest,
  input: ReplayInput,
): Promise<PreparedRequest> {
  const { conversation, format, model } = original.summary;
  const reading = { history: store.history(conversation), count: meter.tally(conversation).count, format };
  if (input.body !== undefined) return prepareEdit({ ...reading, original, body: toBytes(input.body) });
  // What a replay can read from the cache is what its original left there.
  const { body, derivation, state } = original;
  const points = derivation.cache?.points ?? [];
  if (!input.selection)
    return {
      body,
      derivation: { ...derivation, cache: derivation.cache && { points, eligible: points.at(-1)?.tokens ?? 0 } },
    };
  checkPins(input.selection, await store.getConversation(conversation));
  return prepareRequest({ ...reading, state: { ...state, cached: points }, selection: input.selection, model });
}

async function buildReplay(
  runtime: Runtime,
  id: string,
  input: ReplayInput,
): Promise<[conversation: string, NewRequest]> {
  const model = findModel(runtime, input.model).name;
  const original = await openRequest(runtime, id);
  const { conversation, format } = original.summary;
  const at = runtime.clock.now().toISOString();
  const prepared = await derive(runtime, original, input);
  return [
    conversation,
    { ...prepared, state: original.state, purpose: "replay", replayOf: id, round: null, format, model, at },
  ];
}

export async function previewReplay(runtime: Runtime, id: string, input: ReplayInput): Promise<Preview> {
  return previewOf(...(await buildReplay(runtime, id, input)));
}

/** Sends a request again. It is saved first, like any other, but it runs no tool and adds no event. */
export async function replay(runtime: Runtime, id: string, input: ReplayInput): Promise<ReplayResult> {
  const { store } = runtime;
  const [conversation, request] = await buildReplay(runtime, id, input);
  const { lease, saved } = await store.write(conversation, async (writer) => {
    const held = await writer.acquire("call");
    return { lease: held, saved: await writer.saveRequest(held, request) };
  });
  return store.holding(lease, async () => {
    const result = await callModel(findModel(runtime, request.model).call, request.format, request.body);
    await store.writeUnder(lease, async (writer) => {
      await writer.finishRequest(saved, result);
      await writer.release(lease);
    });
    return result.status === "answered"
      ? { request: saved, answer: result.text }
      : { request: saved, answer: null, error: result.text };
  });
}
