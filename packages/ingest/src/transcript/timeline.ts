import type { Block, BlockOf, Event, EventBody, EventOf, Part, ToolDefinition } from "@context-lab/core";
import { isInjectedText, textOf } from "@context-lab/core";
import { callEvents, ofKind, partsOf, resultParts } from "@context-lab/wire";
import type { ReadMessage } from "./messages.ts";

function isInjected(part: Part): boolean {
  return part.type === "text" && isInjectedText(part.text);
}

/** Turns a transcript's messages into numbered events, grouped into turns and steps. */
export class Timeline {
  readonly events: Event[] = [];
  private turn = 0;
  private prompted = false;
  private unanswered: EventOf<"tool.call">[] = [];
  private readonly at: string;
  private readonly warn: (warning: string) => void;

  constructor(at: string, warn: (warning: string) => void) {
    this.at = at;
    this.warn = warn;
  }

  private push<T extends EventBody>(body: T): T & { seq: number; turn: number; at: string } {
    const event = { ...body, seq: this.events.length + 1, turn: this.turn, at: this.at };
    this.events.push(event);
    return event;
  }

  /** What precedes the messages. */
  open(system: readonly Block[], tools: ToolDefinition[]): void {
    if (system.length > 0) this.push({ type: "system.message", parts: partsOf(system) });
    if (tools.length > 0) this.push({ type: "tools.declared", tools });
  }

  add({ role, blocks, reasoning, where }: ReadMessage): void {
    const parts = partsOf(blocks);
    // Whatever comes before the first prompt, such as a greeting, belongs to turn 1.
    if (role !== "system") this.turn ||= 1;
    if (role === "system") this.push({ type: "system.message", parts });
    else if (role === "model") {
      const { seq } = this.push({ type: "model.message", parts: [...reasoning, ...parts] });
      for (const call of callEvents(blocks, seq)) this.unanswered.push(this.push(call));
    } else {
      const results = ofKind(blocks, "tool-result");
      for (const result of results) this.result(result, where);
      if (parts.length > 0 && parts.every(isInjected)) this.push({ type: "harness.message", parts });
      else if (results.length === 0 || textOf(parts).trim() !== "") this.prompt(parts);
      else if (parts.length > 0) this.push({ type: "harness.message", parts });
    }
  }

  private prompt(parts: Part[]): void {
    if (this.prompted) {
      this.close();
      this.turn++;
    }
    this.prompted = true;
    this.push({ type: "user.message", parts });
  }

  /** Ids repeat in real transcripts, so a result belongs to the nearest earlier step that still awaits its id. */
  private result(result: BlockOf<"tool-result">, where: string): void {
    const { id, ok } = result;
    const fits = (call: EventOf<"tool.call">): boolean => id === "" || call.callId === "" || call.callId === id;
    const step = this.unanswered.findLast(fits)?.step;
    const call = this.unanswered.find((open) => open.step === step && fits(open));
    this.unanswered = this.unanswered.filter((open) => open !== call);
    if (!call) this.warn(`${where} is a tool result without a call; requests hold it as marked text`);
    const parts = resultParts(result);
    this.push({ type: "tool.result", step: call?.step ?? null, call: call?.seq ?? null, ok, parts });
  }

  /** Ends the open turn. One that stops at a call with no result was cut off. */
  close(): void {
    if (this.turn === 0) return;
    const cutOff = this.unanswered.at(-1)?.turn === this.turn;
    this.push({ type: "turn.closed", status: cutOff ? "interrupted" : "completed", ending: "recorded" });
  }
}
