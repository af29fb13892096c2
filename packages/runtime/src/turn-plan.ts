import {
  type Conversation,
  type Event,
  type Format,
  fromBytes,
  type History,
  manifestOf,
  type Preview,
  partTokensOf,
  plural,
  type RoundState,
  type Selection,
  sha256,
  type TurnInput,
  textParts,
  UserError,
  withPending,
} from "@context-lab/core";
import type { Model } from "@context-lab/fixture";
import type { NewRequest } from "@context-lab/store";
import { prepareRequest } from "@context-lab/wire";
import { frontOf } from "./agent.ts";
import { findModel, type Runtime } from "./runtime.ts";
import type { Tally } from "./token-meter.ts";

/** What is fixed when a turn starts. */
export interface TurnPlan {
  conversation: string;
  turn: number;
  prompt: Event;
  startedAt: Date;
  selection: Selection;
  format: Format;
  model: { name: string; call: Model };
  tally: Tally;
}

export function checkPins({ turns = [] }: Selection, conversation: Conversation): void {
  const unknown = turns.find((turn) => turn > conversation.turns);
  if (unknown === undefined) return;
  throw new UserError(
    "invalid-input",
    `selection.turns names turn ${unknown}, but this conversation has ${plural(conversation.turns, "turn")}. Pin only turns that exist.`,
  );
}

export async function planTurn(runtime: Runtime, id: string, input: TurnInput): Promise<TurnPlan> {
  const conversation = await runtime.store.getConversation(id);
  const { text, selection = {}, format = "anthropic-messages" } = input;
  checkPins(selection, conversation);
  const turn = conversation.turns + 1;
  const startedAt = runtime.clock.now();
  return {
    conversation: id,
    turn,
    prompt: {
      seq: conversation.events + 1,
      turn,
      at: startedAt.toISOString(),
      type: "user.message",
      parts: textParts(text),
    },
    startedAt,
    selection,
    format,
    model: findModel(runtime, input.model),
    tally: runtime.meter.tally(id),
  };
}

export interface Moment {
  round: number;
  now: Date;
  /** The last event that has happened. */
  upTo: number;
}

/** The request of one round, ready to save. */
export async function buildRound(
  runtime: Runtime,
  plan: TurnPlan,
  history: History,
  moment: Moment,
): Promise<NewRequest> {
  const { agent, clock } = runtime;
  const { turn, selection, format, model, tally } = plan;
  const { round, now, upTo } = moment;
  const at = now.toISOString();
  const elapsedSeconds = Math.max(0, Math.floor((now.getTime() - plan.startedAt.getTime()) / 1000));
  const live = { round, roundLimit: agent.roundLimit, now: at, zone: clock.zone, elapsedSeconds };
  const state: RoundState = { turn, upTo, agent: frontOf(agent), live };
  const prepared = await prepareRequest({ history, count: tally.count, state, selection, format, model: model.name });
  return { ...prepared, state, round, purpose: "round", replayOf: null, format, model: model.name, at };
}

/** Built before the prompt is stored, so that a selection which cannot be met leaves the store as it was. */
export function buildFirstRound(runtime: Runtime, plan: TurnPlan): Promise<NewRequest> {
  const history = withPending(runtime.store.history(plan.conversation), [plan.prompt]);
  return buildRound(runtime, plan, history, { round: 1, now: plan.startedAt, upTo: plan.prompt.seq });
}

export function previewOf(conversation: string, { body, derivation, state, ...request }: NewRequest): Preview {
  const facts = {
    ...request,
    conversation,
    turn: state.turn,
    upTo: state.upTo,
    sha256: sha256(body),
    bytes: body.length,
  };
  const unsent = { id: "", status: "saved", attempt: 1, fidelity: "exact", outcome: null, usage: null } as const;
  const manifest = manifestOf({ ...facts, ...unsent, partTokens: partTokensOf(derivation.blocks) }, derivation);
  return { ...manifest, id: null, status: null, body: fromBytes(body) };
}

export async function previewTurn(runtime: Runtime, conversation: string, input: TurnInput): Promise<Preview> {
  return previewOf(conversation, await buildFirstRound(runtime, await planTurn(runtime, conversation, input)));
}
