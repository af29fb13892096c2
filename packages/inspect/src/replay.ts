import {
  type Conversation,
  type DecisionInput,
  fromBytes,
  manifestOf,
  type NewRequest,
  type Preview,
  partTokensOf,
  plural,
  type ReplayInput,
  type Selection,
  sha256,
  toBytes,
  UserError,
} from "@context-lab/core";
import {
  detach,
  type PreparedRequest,
  parseBody,
  prepareCapturedReplay,
  prepareEdit,
  prepareRequest,
  textOr,
} from "@context-lab/wire";
import type { Diagnoser } from "./diagnoses.ts";
import type { OpenedRequest } from "./reconstruction.ts";
import { openRequest } from "./requests.ts";

export type Recall = Pick<DecisionInput, "recollection" | "summarise">;

export function checkPins({ turns = [] }: Selection, conversation: Conversation): void {
  const unknown = turns.find((turn) => turn > conversation.turns);
  if (unknown === undefined) return;
  throw new UserError(
    "invalid-input",
    `selection.turns names turn ${unknown}, but this conversation has ${plural(conversation.turns, "turn")}. Pin only turns that exist.`,
  );
}

/** With a selection, a request of our own is rebuilt from its saved state and clock, so that only the selection differs. */
export async function deriveReplay(
  inspector: Diagnoser,
  original: OpenedRequest,
  input: ReplayInput,
  recall: Recall,
): Promise<PreparedRequest> {
  const { store, meter, decode } = inspector;
  const { summary, body, context, derivation, state, exchange } = original;
  const { conversation, format, id } = summary;
  const reading = {
    history: store.history(conversation),
    count: meter.tally(conversation).count,
    format,
    ...recall,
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
    return deriveReplay(inspector, await openRequest(inspector, summary.replayOf), input, recall);
  if (exchange?.unreadable !== undefined && input.selection) {
    throw new UserError(
      "invalid-input",
      `Request ${id} has no turns to select, since ${exchange.unreadable}. Replay it as it is, or with an edited body.`,
    );
  }
  if (exchange?.unreadable !== undefined) {
    const made =
      input.body === undefined
        ? { body: decode(body, exchange.headers), derivation }
        : await prepareEdit({ ...reading, original, body: toBytes(input.body) });
    const draft = { text: fromBytes(made.body), derivation: made.derivation };
    const detached = detach(format, draft);
    return detached === draft ? made : { body: toBytes(detached.text), derivation: detached.derivation };
  }
  if (state.captured) {
    const sent = fromBytes(decode(body, exchange?.headers));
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

export function previewOf(
  conversation: string,
  { body, derivation, state, exchange, context: _context, ...request }: NewRequest,
): Preview {
  const facts = {
    ...request,
    conversation,
    turn: state.turn,
    upTo: state.upTo,
    sha256: sha256(body),
    bytes: body.length,
  };
  const unsent = { id: "", status: "saved", attempt: 1, fidelity: "exact", outcome: null, usage: null } as const;
  const manifest = manifestOf(
    { ...facts, ...unsent, partTokens: partTokensOf(derivation.blocks) },
    { derivation, state, exchange },
  );
  return { ...manifest, id: null, status: null, body: fromBytes(body) };
}
