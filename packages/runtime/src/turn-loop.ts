import { excerpt, messageOf, type TurnInput, type TurnResult } from "@context-lab/core";
import type { Lease, NewRequest } from "@context-lab/store";
import { callModel } from "./model-call.ts";
import { type Runtime, recover, UNTITLED } from "./runtime.ts";
import { runTool } from "./tools/catalog.ts";
import { type Closing, TurnLog } from "./turn-log.ts";
import { buildFirstRound, buildRound, planTurn, type TurnPlan } from "./turn-plan.ts";

const TITLE_CHARS = 60;

type Ending = Closing & { answer?: string };

/** Select and assemble, save, call the model, record its reply, run its tools; until it answers. */
async function runRounds(runtime: Runtime, plan: TurnPlan, log: TurnLog, first: NewRequest): Promise<Ending> {
  const { store, agent, clock } = runtime;
  const history = store.history(plan.conversation);
  for (let round = 1; round <= agent.roundLimit; round++) {
    const { events: upTo } = await store.getConversation(plan.conversation);
    const request = round === 1 ? first : await buildRound(runtime, plan, history, { round, now: clock.now(), upTo });
    const id = await log.saveRequest(request, round);
    const reply = await callModel(plan.model.call, plan.format, request.body);
    const calls = await log.recordReply(id, reply);
    if (reply.status === "failed") return { status: "failed", ending: "error", error: reply.text };
    if (calls.length === 0) return { status: "completed", ending: "answer", answer: reply.text };
    for (const call of calls) await log.recordResult(call, await runTool(agent.tools, call, runtime));
  }
  const error = `The turn reached its limit of ${agent.roundLimit} rounds without an answer. Ask for fewer tool calls in one turn.`;
  return { status: "failed", ending: "round-limit", error };
}

async function finishTurn(runtime: Runtime, plan: TurnPlan, lease: Lease, first: NewRequest): Promise<TurnResult> {
  const log = new TurnLog(runtime, lease, plan.turn);
  const { answer = null, ...closing } = await runRounds(runtime, plan, log, first).catch(
    (error: unknown): Ending => ({ status: "failed", ending: "error", error: messageOf(error) }),
  );
  await log.close(closing);
  // The turn stands whether or not its counts are kept. Those that are not are counted again when they are needed.
  await runtime.meter.keep(plan.conversation, plan.tally).catch(() => undefined);
  return {
    turn: plan.turn,
    status: closing.status,
    answer,
    ...(closing.error && { error: closing.error }),
    requests: log.requests,
  };
}

export interface StartedTurn {
  turn: number;
  done: Promise<TurnResult>;
}

/** Resolves once the prompt is stored. Bad input is refused before anything is. */
export async function startTurn(runtime: Runtime, conversation: string, input: TurnInput): Promise<StartedTurn> {
  const { store } = runtime;
  await recover(runtime);
  for (;;) {
    const plan = await planTurn(runtime, conversation, input);
    const first = await buildFirstRound(runtime, plan);
    const lease = await store.write(conversation, async (writer) => {
      const held = await writer.acquire("turn");
      if (writer.nextSeq !== plan.prompt.seq) {
        await writer.release(held);
        return null;
      }
      if (plan.turn === 1 && writer.conversation.title === UNTITLED)
        await writer.rename(excerpt(input.text, TITLE_CHARS) || UNTITLED);
      await writer.append([plan.prompt]);
      return held;
    });
    // Without a lease, the history grew while the request was built, so it is built again.
    if (lease) return { turn: plan.turn, done: store.holding(lease, () => finishTurn(runtime, plan, lease, first)) };
  }
}

export async function runTurn(runtime: Runtime, conversation: string, input: TurnInput): Promise<TurnResult> {
  return (await startTurn(runtime, conversation, input)).done;
}
