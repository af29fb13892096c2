import { type Event, type EventBody, type EventOf, textParts } from "@context-lab/core";
import type { Lease, NewRequest, Writer } from "@context-lab/store";
import { callEvents, partsOf } from "@context-lab/wire";
import type { CallResult } from "./model-call.ts";
import type { Runtime } from "./runtime.ts";
import { findTool } from "./tools/catalog.ts";
import type { ToolOutcome } from "./tools/tool.ts";

export type Closing = Pick<EventOf<"turn.closed">, "status" | "ending" | "error">;

/** Writes a running turn to the store. Each method is one transaction, under the turn's lease. */
export class TurnLog {
  readonly requests: string[] = [];
  private liveView: string | undefined;
  private readonly runtime: Runtime;
  private readonly lease: Lease;
  private readonly turn: number;

  constructor(runtime: Runtime, lease: Lease, turn: number) {
    this.runtime = runtime;
    this.lease = lease;
    this.turn = turn;
  }

  private append(writer: Writer, bodies: readonly EventBody[]): Promise<Event[]> {
    const stamp = { turn: this.turn, at: this.runtime.clock.now().toISOString() };
    return writer.append(bodies.map((body) => ({ ...body, ...stamp })));
  }

  async saveRequest(request: NewRequest, round: number): Promise<string> {
    const saved = await this.runtime.store.writeUnder(this.lease, async (writer) => {
      const id = await writer.saveRequest(this.lease, request);
      await this.append(writer, [{ type: "request.saved", request: id, round }]);
      return id;
    });
    this.requests.push(saved);
    this.liveView = request.derivation.liveView?.text;
    return saved;
  }

  /** Returns the calls that the reply asks for. */
  recordReply(request: string, result: CallResult): Promise<EventOf<"tool.call">[]> {
    return this.runtime.store.writeUnder(this.lease, async (writer) => {
      await writer.finishRequest(request, result);
      if (result.status === "failed") return [];
      const calls = callEvents(result.blocks, writer.nextSeq).map((call) => ({
        ...call,
        name: findTool(this.runtime.agent.tools, call.name)?.definition.name ?? call.name,
      }));
      const events = await this.append(writer, [
        { type: "model.message", parts: partsOf(result.blocks), request },
        ...calls,
      ]);
      return events.filter((event) => event.type === "tool.call");
    });
  }

  async recordResult({ step, seq }: EventOf<"tool.call">, { ok, text }: ToolOutcome): Promise<void> {
    await this.runtime.store.writeUnder(this.lease, (writer) =>
      this.append(writer, [{ type: "tool.result", step, call: seq, ok, parts: textParts(text), labelled: true }]),
    );
  }

  close(closing: Closing): Promise<void> {
    return this.runtime.store.writeUnder(this.lease, async (writer) => {
      await this.append(writer, [
        { type: "turn.closed", ...closing, ...(this.liveView && { liveView: this.liveView }) },
      ]);
      await writer.release(this.lease);
    });
  }
}
