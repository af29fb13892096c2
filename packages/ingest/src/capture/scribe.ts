import type { Block, Event, EventBody, RequestStatus, TurnStatus } from "@context-lab/core";
import { callEvents, partsOf } from "@context-lab/wire";
import type { Thread } from "./thread.ts";

/** Adds events to a thread, and keeps them for the store. */
export class Scribe {
  readonly added: Event[] = [];
  readonly thread: Thread;
  private turn: number;
  private readonly at: string;

  constructor(thread: Thread, at: string) {
    this.thread = thread;
    this.turn = thread.turn;
    this.at = at;
  }

  /** Returns the event's number. */
  add(body: EventBody): number {
    const event: Event = { ...body, seq: this.thread.events.length + 1, turn: this.turn, at: this.at };
    this.thread.add(event);
    this.added.push(event);
    return event.seq;
  }

  /** What is added from here on is part of a turn, and no longer of the front. */
  leaveFront(): void {
    this.turn ||= 1;
  }

  /** Returns the numbers of the message and of each call. */
  step(
    blocks: readonly Block[],
    origin: { request?: string; injected?: boolean },
  ): { message: number; calls: number[] } {
    const message = this.add({ type: "model.message", parts: partsOf(blocks), ...origin });
    return { message, calls: callEvents(blocks, message).map((call) => this.add(call)) };
  }

  /** A turn can go on after it has closed, as when a call is made again, and then it closes again. */
  close(status: TurnStatus): void {
    const { closing, spoken, turn } = this.thread;
    const stands = closing?.status === status && closing.seq > (spoken[turn]?.at(-1) ?? 0);
    if (turn > 0 && !stands) this.add({ type: "turn.closed", status, ending: "recorded" });
  }

  /** Closes a turn that nothing has closed. `lastCall` is how its latest request ended. */
  closeOpenTurn(lastCall: RequestStatus | undefined): void {
    const { thread } = this;
    const last = thread.events[(thread.spoken[thread.turn]?.at(-1) ?? 0) - 1];
    if (thread.closing && thread.closing.seq > (last?.seq ?? 0)) return;
    if (thread.openCalls().length > 0) this.close("interrupted");
    else if (last?.type === "model.message" || lastCall === "answered" || lastCall === undefined)
      this.close("completed");
    else this.close(lastCall === "failed" ? "failed" : "interrupted");
  }

  /** Moves on to the turn that a new prompt opens. Whatever came before the first prompt shares its turn. */
  beginTurn(lastCall: RequestStatus | undefined): void {
    if (!this.thread.prompted && !this.thread.closing) return;
    this.closeOpenTurn(lastCall);
    this.turn = this.thread.turn + 1;
  }
}
