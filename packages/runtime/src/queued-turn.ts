import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, type TurnInput, type TurnResult, textOf, UserError } from "@context-lab/core";
import type { TakenTurn } from "@context-lab/store";
import { checkCallable } from "./providers/models.ts";
import { firstRequest } from "./round-request.ts";
import { type Runtime, recover } from "./runtime.ts";
import { TurnLog } from "./turn-log.ts";
import { finishTurn } from "./turn-loop.ts";
import { planStoredTurn, planTurn, type TurnOrder, type TurnPlan } from "./turn-plan.ts";

const POLL_MS = 50;
const SLOWEST_POLL_MS = 500;

/** Checks a turn as `startTurn` does, stores its prompt, and leaves the rest to a worker. Only the worker needs a key. */
export async function queueTurn(runtime: Runtime, conversation: string, input: TurnInput): Promise<number> {
  const { text: _text, attachments: _attachments, ...order } = input;
  await recover(runtime);
  for (;;) {
    const plan = await planTurn(runtime, conversation, input);
    try {
      await firstRequest(runtime, plan, true);
      if (await TurnLog.open(runtime, plan, order)) return plan.turn;
    } finally {
      await plan.workspace.disk.dispose();
    }
  }
}

/** Runs a turn that this process has taken from the queue. One that cannot begin here fails, with the reason. */
export async function runTakenTurn(runtime: Runtime, { lease, order }: TakenTurn, worker: string): Promise<void> {
  const { store, clock } = runtime;
  let plan: TurnPlan | undefined;
  const first = await store
    .holding(lease, async () => {
      // It is what `queueTurn` checked and stored.
      plan = await planStoredTurn(runtime, lease.conversation, order as TurnOrder);
      checkCallable(runtime, plan.model);
      return firstRequest(runtime, plan);
    })
    .catch(async (error: unknown) => {
      await plan?.workspace.disk.dispose();
      await store.writeUnder(lease, async (writer) => {
        const stamp = { turn: writer.conversation.turns, at: clock.now().toISOString() };
        await writer.append([
          {
            ...stamp,
            type: "turn.closed",
            status: "failed",
            ending: "error",
            error: `On the worker ${worker}: ${messageOf(error)}`,
          },
        ]);
        await writer.release(lease);
      });
    });
  if (plan && first) await finishTurn(runtime, plan, new TurnLog(runtime, plan, lease, worker), first);
}

/** Waits until a turn has ended, in whichever process, and tells how from its events. Null when the wait is given up. */
export async function turnResult(
  { store }: Runtime,
  conversation: string,
  turn: number,
  cancel: AbortSignal,
): Promise<TurnResult | null> {
  const stillAccepted = (error: unknown): never => {
    throw error instanceof UserError && error.code === "store-unavailable"
      ? new UserError(
          error.code,
          `${error.message} Turn ${turn} was accepted, so look how it ended before you send it again.`,
        )
      : error;
  };
  for (let wait = POLL_MS; !cancel.aborted; wait = Math.min(wait * 1.1, SLOWEST_POLL_MS)) {
    const [closed] = await store.eventsOfTypes(conversation, ["turn.closed"], turn).catch(stillAccepted);
    if (closed) {
      const events = await store
        .eventsOfTypes(conversation, ["request.saved", "model.message"], turn)
        .catch(stillAccepted);
      const reply = events.findLast((event) => event.type === "model.message");
      const { status } = closed;
      const error =
        status === "interrupted" ? "Its worker ended before the turn did. It is not run again." : closed.error;
      return {
        ...{ turn, status, ...(error && { error }) },
        answer: status === "completed" && reply ? textOf(reply.parts) : null,
        requests: events.flatMap((event) => (event.type === "request.saved" ? [event.request] : [])),
      };
    }
    await sleep(wait);
  }
  return null;
}
