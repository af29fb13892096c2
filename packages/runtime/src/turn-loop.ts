import { messageOf, type NewRequest, type TurnInput, type TurnResult } from "@context-lab/core";
import { callModel } from "./model-call.ts";
import { checkCallable } from "./providers/models.ts";
import { firstRequest, nextRequest } from "./round-request.ts";
import { type Runtime, recover } from "./runtime.ts";
import { SteerWatch } from "./signals.ts";
import { runTool } from "./tools/catalog.ts";
import { type Closing, TurnLog } from "./turn-log.ts";
import { planTurn, type TurnPlan } from "./turn-plan.ts";

type Ending = Closing & { answer?: string };

/** Save, call the model, record its reply, run its tools. Null when the turn needs another round. */
async function runRound(
  runtime: Runtime,
  plan: TurnPlan,
  log: TurnLog,
  request: NewRequest,
  round: number,
): Promise<Ending | null> {
  const watch = new SteerWatch(runtime.store, plan.conversation, plan.turn, request.state.upTo);
  try {
    const { id, result: reply } = await callModel(runtime, plan.model, request, {
      save: (attempt) => log.saveRequest(attempt, round),
      giveUp: async (failed, result) => void (await log.recordReply(failed, result)),
      cancel: () => watch.check(),
    });
    const calls = await log.recordReply(id, reply);
    for (const call of calls) await log.recordResult(call, await runTool(runtime, plan, call, await watch.check()));

    await watch.check();
    if (watch.stopped) return { status: "stopped", ending: "stop" };
    if (reply.status === "failed") return { status: "failed", ending: "error", error: reply.text };
    const sawPartOfSignal = request.derivation.liveView?.signals.some(({ cut }) => cut);
    if (reply.status === "interrupted" || calls.length > 0 || sawPartOfSignal) return null;
    return { status: "completed", ending: "answer", answer: reply.text };
  } finally {
    watch.close();
  }
}

async function runRounds(runtime: Runtime, plan: TurnPlan, log: TurnLog, first: NewRequest): Promise<Ending> {
  const { roundLimit } = plan.agent;
  let ending: Ending;
  try {
    for (let round = 1, request = first; round <= roundLimit; round++) {
      if (round > 1) request = await nextRequest(runtime, plan, round, request);
      const reached = await runRound(runtime, plan, log, request, round);
      if (reached && (await log.close(reached))) return reached;
    }
    const error = `The turn reached its limit of ${roundLimit} rounds without an answer. Ask for less in one turn, or raise the agent's roundLimit.`;
    ending = { status: "failed", ending: "round-limit", error };
  } catch (error) {
    ending = { status: "failed", ending: "error", error: messageOf(error) };
  }
  await log.close(ending);
  return ending;
}

export async function finishTurn(
  runtime: Runtime,
  plan: TurnPlan,
  log: TurnLog,
  first: NewRequest,
): Promise<TurnResult> {
  const {
    status,
    answer = null,
    error,
  } = await runtime.store
    .holding(log.lease, () => runRounds(runtime, plan, log, first))
    .finally(() => plan.workspace.disk.dispose());
  // The turn stands whether or not its counts are kept. Those that are not are counted again when they are needed.
  await runtime.meter.keep(plan.conversation, plan.tally).catch(() => undefined);
  return { turn: plan.turn, status, answer, ...(error && { error }), requests: log.requests };
}

export interface StartedTurn {
  turn: number;
  done: Promise<TurnResult>;
}

/** Resolves once the prompt is stored. Bad input is refused before anything is. */
export async function startTurn(runtime: Runtime, conversation: string, input: TurnInput): Promise<StartedTurn> {
  await recover(runtime);
  for (;;) {
    const plan = await planTurn(runtime, conversation, input);
    let log: TurnLog | null = null;
    try {
      checkCallable(runtime, plan.model);
      const first = await firstRequest(runtime, plan);
      log = await TurnLog.open(runtime, plan);
      // Without a log, the history grew while the request was built, so it is built again.
      if (log) return { turn: plan.turn, done: finishTurn(runtime, plan, log, first) };
    } finally {
      if (!log) await plan.workspace.disk.dispose();
    }
  }
}

export async function runTurn(runtime: Runtime, conversation: string, input: TurnInput): Promise<TurnResult> {
  return (await startTurn(runtime, conversation, input)).done;
}
