import {
  type CachePoint,
  type History,
  type NewRequest,
  type Preview,
  type RoundState,
  remoteMap,
  type TurnInput,
  withPending,
} from "@context-lab/core";
import { previewOf } from "@context-lab/inspect";
import { prepareRequest } from "@context-lab/wire";
import { frontOf } from "./agent.ts";
import { exchangeFor } from "./providers/models.ts";
import type { Runtime } from "./runtime.ts";
import { recallFor } from "./summaries.ts";
import { planTurn, type TurnPlan } from "./turn-plan.ts";

interface Moment {
  round: number;
  now: Date;
  /** The last event that has happened. */
  upTo: number;
  cached: CachePoint[];
  isPreview?: boolean;
}

async function buildRound(runtime: Runtime, plan: TurnPlan, history: History, moment: Moment): Promise<NewRequest> {
  const { clock, host } = runtime;
  const { turn, selection, format, layout, agent, model, tally, ledger } = plan;
  const { round, now, upTo, cached, isPreview = false } = moment;
  const at = now.toISOString();
  const elapsedSeconds = Math.max(0, Math.floor((now.getTime() - plan.startedAt.getTime()) / 1000));
  const { remote, anchor } = remoteMap(ledger.publications, [...host.mounts.keys()]);
  const marked = remote.map((entry) => ({
    ...entry,
    local: entry.commit && entry.path ? plan.workspace.presenceOf(entry.path) : undefined,
  }));
  const state: RoundState = {
    ...{ turn, upTo, layout, cached },
    agent: frontOf(agent),
    live: { round, roundLimit: agent.roundLimit, now: at, zone: clock.zone, elapsedSeconds },
    workspace: { local: await plan.workspace.scan(), remote: marked, anchor },
    planAt: ledger.planAt,
  };
  const prepared = await prepareRequest({
    ...recallFor(runtime, plan.conversation, isPreview),
    history,
    count: tally.count,
    state,
    selection,
    format,
    model: model.wireName,
    stream: model.upstream !== null,
  });
  return {
    ...prepared,
    exchange: exchangeFor(model, format),
    state,
    round,
    purpose: "round",
    replayOf: null,
    format,
    model: model.name,
    at,
  };
}

/** Built before the prompt is stored, so that a selection which cannot be met leaves the store as it was. */
export function firstRequest(runtime: Runtime, plan: TurnPlan, isPreview = false): Promise<NewRequest> {
  const { conversation, opening, after, startedAt, cached } = plan;
  const history = withPending(runtime.store.history(conversation), opening);
  return buildRound(runtime, plan, history, {
    round: 1,
    now: startedAt,
    upTo: after + opening.length,
    cached,
    isPreview,
  });
}

export async function nextRequest(
  runtime: Runtime,
  plan: TurnPlan,
  round: number,
  previous: NewRequest,
): Promise<NewRequest> {
  const { store, clock } = runtime;
  const { events: upTo } = await store.getConversation(plan.conversation);
  const cached = previous.derivation.cache?.points ?? [];
  return buildRound(runtime, plan, store.history(plan.conversation), { round, now: clock.now(), upTo, cached });
}

export async function previewTurn(runtime: Runtime, conversation: string, input: TurnInput): Promise<Preview> {
  const plan = await planTurn(runtime, conversation, input);
  try {
    return previewOf(conversation, await firstRequest(runtime, plan, true));
  } finally {
    await plan.workspace.disk.dispose();
  }
}
