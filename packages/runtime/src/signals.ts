import { eventRef, isStop, LIMITS, pendingSignals, type SignalInput, textParts, UserError } from "@context-lab/core";
import type { Store } from "@context-lab/store";
import { type Runtime, recover } from "./runtime.ts";
import { refuseCaptured } from "./turn-plan.ts";

/** How soon a steer from another process is noticed. One from this process is noticed at once. */
const POLL_MS = 200;

/** Stores a signal in the running turn or, between turns, in the next. */
export async function sendSignal(
  runtime: Runtime,
  conversation: string,
  input: SignalInput,
): Promise<{ seq: number; ref: string }> {
  const { kind, text, objectRef } = input;
  await recover(runtime);
  return runtime.store.write(conversation, async (writer) => {
    refuseCaptured(writer.conversation);
    await writer.closeOpenTurn(runtime.clock.now().toISOString());
    const running = await writer.turnIsRunning();
    const turn = writer.conversation.turns + (running ? 0 : 1);
    const stamp = { seq: writer.nextSeq, turn, at: runtime.clock.now().toISOString() };
    const signal = {
      ...stamp,
      type: "signal.received",
      kind,
      parts: textParts(text),
      ...(objectRef && { objectRef }),
    } as const;
    if (isStop(signal) && !running)
      throw new UserError("no-turn-running", "No turn is running, so there is nothing to stop.");
    const waiting = pendingSignals(await writer.eventsOfTypes(["signal.received", "signal.consumed"], turn));
    if (!isStop(signal) && waiting.length >= LIMITS.pendingSignals) {
      throw new UserError(
        "too-large",
        `${waiting.length} signals are already waiting for the model, which is the limit. Send this one once it has seen them.`,
      );
    }
    await writer.append([signal]);
    if (isStop(signal) && (await writer.unqueueTurn()))
      await writer.append([{ turn, at: stamp.at, type: "turn.closed", status: "stopped", ending: "stop" }]);
    return { seq: stamp.seq, ref: eventRef(stamp) };
  });
}

/** Watches one round for a stop, or for a steer that its request does not show. */
export class SteerWatch {
  stopped = false;
  private readonly steered = new AbortController();
  private readonly look: () => Promise<void>;
  readonly close: () => void;

  constructor(store: Store, conversation: string, turn: number, upTo: number) {
    this.look = async () => {
      const signals = await store.eventsOfTypes(conversation, ["signal.received"], turn);
      this.stopped ||= signals.some(isStop);
      if (this.stopped) this.steered.abort(new Error("The turn was stopped, which cancelled this call."));
      else if (signals.some(({ kind, seq }) => kind === "steer" && seq > upTo))
        this.steered.abort(new Error("A steer cancelled this call."));
    };
    // A look that fails is made good by the next one, or by `check`.
    const glance = (): void => void this.look().catch(() => undefined);
    const timer = setInterval(glance, POLL_MS);
    const stopListening = store.onWrite(glance);
    this.close = () => {
      clearInterval(timer);
      stopListening();
    };
  }

  /** Looks now, and returns what cancels the round's model call and tools. */
  async check(): Promise<AbortSignal> {
    await this.look();
    return this.steered.signal;
  }
}
