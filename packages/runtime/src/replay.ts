import type { NewRequest, Preview, ReplayInput, ReplayResult } from "@context-lab/core";
import { deriveReplay, type OpenedRequest, openRequest, previewOf } from "@context-lab/inspect";
import { withModel } from "@context-lab/wire";
import { type ChosenModel, checkCallable, exchangeFor, findModel } from "./providers/models.ts";
import type { Runtime } from "./runtime.ts";
import { sendSideCall } from "./side-call.ts";
import { recallFor } from "./summaries.ts";

export interface BuiltReplay {
  conversation: string;
  model: ChosenModel;
  request: NewRequest;
}

export async function buildReplay(
  runtime: Runtime,
  original: OpenedRequest,
  input: ReplayInput,
  isPreview = false,
): Promise<BuiltReplay> {
  const model = findModel(runtime, input.model);
  const { id, conversation, format } = original.summary;
  // A summary may cost a call, which must not be made for a replay that cannot be sent.
  if (!isPreview) checkCallable(runtime, model);
  const derived = await deriveReplay(runtime, original, input, recallFor(runtime, conversation, isPreview));
  const unreadable = input.body === undefined ? original.exchange?.unreadable : undefined;
  const exchange = exchangeFor(model, format, original.exchange);
  return {
    conversation,
    model,
    request: {
      // The fixture answers under any name, so for it the bytes stay as they are.
      ...(model.upstream && unreadable === undefined ? withModel(derived, model.wireName) : derived),
      ...{ state: original.state, purpose: "replay", replayOf: id, round: null, format, model: model.name },
      exchange: exchange && { ...exchange, unreadable },
      at: runtime.clock.now().toISOString(),
    },
  };
}

export async function previewReplay(runtime: Runtime, id: string, input: ReplayInput): Promise<Preview> {
  const { conversation, request } = await buildReplay(runtime, await openRequest(runtime, id), input, true);
  return previewOf(conversation, request);
}

export function sendReplay(
  runtime: Runtime,
  { conversation, model, request }: BuiltReplay,
  cancel?: AbortSignal,
): Promise<ReplayResult> {
  return sendSideCall(runtime, conversation, model, request, cancel);
}

export async function replay(runtime: Runtime, id: string, input: ReplayInput): Promise<ReplayResult> {
  return sendReplay(runtime, await buildReplay(runtime, await openRequest(runtime, id), input));
}
