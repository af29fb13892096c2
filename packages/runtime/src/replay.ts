import { fromBytes, type Preview, type ReplayInput, type ReplayResult, toBytes, UserError } from "@context-lab/core";
import { decodeContent } from "@context-lab/ingest";
import type { NewRequest } from "@context-lab/store";
import {
  detach,
  type PreparedRequest,
  parseBody,
  prepareCapturedReplay,
  prepareEdit,
  prepareRequest,
  textOr,
  withModel,
} from "@context-lab/wire";
import { type OpenedRequest, openRequest } from "./inspect.ts";
import { type ChosenModel, checkCallable, exchangeFor, findModel } from "./providers/models.ts";
import { previewOf } from "./round-request.ts";
import type { Runtime } from "./runtime.ts";
import { sendSideCall } from "./side-call.ts";
import { recallFor } from "./summaries.ts";
import { checkPins } from "./turn-plan.ts";

/** With a selection, a request of our own is rebuilt from its saved state and clock, so that only the selection differs. */
async function derive(
  runtime: Runtime,
  original: OpenedRequest,
  input: ReplayInput,
  isPreview: boolean,
): Promise<PreparedRequest> {
  const { store, meter } = runtime;
  const { summary, body, context, derivation, state, exchange } = original;
  const { conversation, format, id } = summary;
  const reading = {
    history: store.history(conversation),
    count: meter.tally(conversation).count,
    format,
    ...recallFor(runtime, conversation, isPreview),
  };
  if (input.selection && summary.purpose === "summary" && !state.captured)
    throw new UserError(
      "invalid-input",
      `Request ${id} asked for a summary, and has no turn of its own. Replay it as it is, or with an edited body.`,
    );
  if (input.selection) checkPins(input.selection, await store.getConversation(conversation));
  // Edited text is in no turn, so a selection starts from the request that was edited.
  if (
    state.captured &&
    input.selection &&
    summary.replayOf &&
    derivation.blocks.some(({ source }) => source === "edit")
  )
    return derive(runtime, await openRequest(runtime, summary.replayOf), input, isPreview);
  if (exchange?.unreadable !== undefined && input.selection) {
    throw new UserError(
      "invalid-input",
      `Request ${id} has no turns to select, since ${exchange.unreadable}. Replay it as it is, or with an edited body.`,
    );
  }
  if (exchange?.unreadable !== undefined) {
    const made =
      input.body === undefined
        ? { body: decodeContent(body, exchange.headers), derivation }
        : await prepareEdit({ ...reading, original, body: toBytes(input.body) });
    const draft = { text: fromBytes(made.body), derivation: made.derivation };
    const detached = detach(format, draft);
    return detached === draft ? made : { body: toBytes(detached.text), derivation: detached.derivation };
  }
  if (state.captured) {
    const sent = fromBytes(decodeContent(body, exchange?.headers));
    return prepareCapturedReplay({
      ...reading,
      state,
      derivation,
      sent,
      context: context ? fromBytes(context) : sent,
      change: input,
    });
  }
  if (input.body !== undefined) return prepareEdit({ ...reading, original, body: toBytes(input.body) });

  // What a replay can read from the cache is what its original left there.
  const points = derivation.cache?.points ?? [];
  if (!input.selection)
    return {
      body,
      derivation: { ...derivation, cache: derivation.cache && { points, eligible: points.at(-1)?.tokens ?? 0 } },
    };
  const { model, stream } = parseBody(fromBytes(body));
  return prepareRequest({
    ...reading,
    state: { ...state, cached: points },
    selection: input.selection,
    model: textOr(model),
    stream: stream === true,
  });
}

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
  const derived = await derive(runtime, original, input, isPreview);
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
