import { type Event, type EventOf, type Part, type Role, textOf } from "@context-lab/core";
import { callKey, partKeys, resultKey, toolKey } from "./keys.ts";
import { areAlike } from "./likeness.ts";

/** What one block of a request can be matched to: a part of a message, a call or a result. */
export interface Slot {
  event: Event;
  /** Its place among the event's parts. */
  part: number;
  kind: Part["type"] | "call" | "result";
  role: Role;
  text: string;
  /** The keys of its forms, each with the `message.revised` event that gave it, or with 0. */
  forms: Map<string, number>;
}

/** A captured conversation, indexed for matching. It follows from the events alone. */
export class Thread {
  readonly id: string;
  readonly events: Event[] = [];
  /** Prompts, replies and calls, in the order in which they happened. */
  readonly slots: Slot[] = [];
  /** The places in `slots` at which each key stands. */
  readonly places = new Map<string, number[]>();
  /** Instructions, summaries and injected text, which an agent may put anywhere. */
  readonly floating = new Map<string, Slot>();
  readonly instructions: Slot[] = [];
  readonly tools = new Map<string, number>();
  /** The latest call with each id. */
  readonly calls = new Map<string, EventOf<"tool.call">>();
  /** By the number of the call, or for a result without one by its key. */
  readonly results = new Map<number | string, Slot>();
  readonly compactions: EventOf<"history.compacted">[] = [];
  /** For each turn, the numbers of the events that a request would hold of it. */
  readonly spoken: number[][] = [];
  turn = 0;
  prompted = false;
  closing: EventOf<"turn.closed"> | null = null;
  /** The number of the first `request.saved`. All before it came with the opening request. */
  openedAt = Number.POSITIVE_INFINITY;
  /** Whether any request had instructions that are no edit of the opening ones. */
  hasOtherInstructions = false;
  size = 0;
  private readonly slotsOfEvents = new Map<number, Slot[]>();
  private readonly endsOfTurns = new Map<number, number>();
  private readonly placeOf = new Map<Slot, number>();

  constructor(id: string) {
    this.id = id;
  }

  slotsOf(seq: number): readonly Slot[] {
    return this.slotsOfEvents.get(seq) ?? [];
  }

  eventsOfTurn(turn: number): Event[] {
    const end = this.endsOfTurns.get(turn) ?? 0;
    let start = end;
    while (this.events[start - 1]?.turn === turn) start--;
    return this.events.slice(start, end);
  }

  /** The calls of the latest turn that have no result. */
  openCalls(): EventOf<"tool.call">[] {
    return this.eventsOfTurn(this.turn)
      .filter((event) => event.type === "tool.call")
      .filter(({ seq }) => !this.results.has(seq));
  }

  lastReply(): string {
    const reply = this.events.findLast((event) => event.type === "model.message");
    return textOf(reply?.parts ?? []).trim();
  }

  isInjected(step: number | null): boolean {
    const message = this.events[(step ?? 0) - 1];
    return message?.type === "model.message" && message.injected === true;
  }

  add(event: Event): void {
    this.endsOfTurns.set(event.turn, this.events.push(event));
    if (event.turn > this.turn) [this.turn, this.prompted, this.closing] = [event.turn, false, null];
    switch (event.type) {
      case "user.message":
        this.prompted = true;
        this.place(event, this.partSlots(event, "user"), false);
        break;
      case "model.message":
        this.place(event, this.partSlots(event, "model"), event.injected === true);
        break;
      case "tool.call": {
        const slot = this.slot(event, "call", "model", event.arguments, [
          callKey(event.callId, event.name, event.arguments),
        ]);
        this.calls.set(event.callId, event);
        this.place(event, [slot], this.isInjected(event.step));
        break;
      }
      case "tool.result": {
        const key = resultKey(event.parts);
        this.results.set(event.call ?? key, this.slot(event, "result", "user", textOf(event.parts), [key]));
        if (event.step !== null && !this.isInjected(event.step)) this.speak(event);
        break;
      }
      case "system.message":
      case "harness.message":
        this.place(event, this.partSlots(event, "user"), true);
        if (event.type === "system.message") this.instructions.push(...this.slotsOf(event.seq));
        if (event.type === "system.message" && event.turn > 0) this.hasOtherInstructions = true;
        break;
      case "history.compacted":
        // Agents send a summary in either role.
        this.place(event, this.partSlots(event, "user", "model"), true);
        this.compactions.push(event);
        break;
      case "tools.declared":
        for (const tool of event.tools) this.tools.set(toolKey(tool), event.seq);
        break;
      case "message.revised":
        this.revise(event);
        break;
      case "request.saved":
        this.openedAt = Math.min(this.openedAt, event.seq);
        break;
      case "turn.closed":
        this.closing = event;
        break;
      default:
    }
  }

  private slot(event: Event, kind: Slot["kind"], role: Role, text: string, keys: readonly string[]): Slot {
    const own = this.slotsOfEvents.get(event.seq) ?? [];
    const slot = { event, part: own.length, kind, role, text, forms: new Map(keys.map((key) => [key, 0])) };
    own.push(slot);
    this.slotsOfEvents.set(event.seq, own);
    this.size += text.length + 500;
    return slot;
  }

  private partSlots(event: Event & { parts: Part[] }, role: Role, ...others: Role[]): Slot[] {
    return event.parts.map((part) =>
      this.slot(
        event,
        part.type,
        role,
        part.type === "image" ? part.url : "text" in part ? part.text : "",
        [role, ...others].flatMap((each) => partKeys(each, part)),
      ),
    );
  }

  private speak({ turn, seq }: Event): void {
    this.spoken[turn] ??= [];
    this.spoken[turn].push(seq);
  }

  private place(event: Event, slots: readonly Slot[], floats: boolean): void {
    // A message that is only reasoning is not missed when an agent leaves it out.
    if (!floats && slots.some(({ kind }) => kind !== "reasoning")) this.speak(event);
    for (const slot of slots) {
      if (!floats) this.placeOf.set(slot, this.slots.push(slot) - 1);
      for (const key of slot.forms.keys()) this.index(slot, key);
    }
  }

  private index(slot: Slot, key: string): void {
    const place = this.placeOf.get(slot);
    const places = this.places.get(key) ?? [];
    if (place === undefined) this.floating.set(key, slot);
    else this.places.set(key, places);
    if (place !== undefined) places.splice(places.findLastIndex((other) => other < place) + 1, 0, place);
  }

  /** A revision has the parts of its message, with the changed one in its place. For a call, its text is the arguments. */
  private revise({ of, parts, seq }: EventOf<"message.revised">): void {
    this.size += textOf(parts).length;
    for (const slot of this.slotsOf(of)) {
      const { event, role } = slot;
      const part = parts[slot.part];
      if (event.type === "system.message") this.hasOtherInstructions ||= !areAlike(slot.text, textOf(parts));
      const keys =
        event.type === "tool.call"
          ? [callKey(event.callId, event.name, textOf(parts))]
          : slot.kind === "result"
            ? [resultKey(parts)]
            : part
              ? partKeys(role, part)
              : [];
      for (const key of keys.filter((each) => !slot.forms.has(each))) {
        slot.forms.set(key, seq);
        if (slot.kind !== "result") this.index(slot, key);
      }
    }
  }
}
