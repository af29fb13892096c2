import {
  type Block,
  type BlockOf,
  type Event,
  type EventBody,
  type Part,
  type Range,
  type ToolDefinition,
  textOf,
  type Usage,
} from "@context-lab/core";
import { callEvents, partsOf, resultParts } from "@context-lab/wire";

/** An event, or a late report of usage for the model message numbered `of`. */
export type Entry =
  { event: Event; call?: { model: string; usage: Usage | null; outcome: string } } | { of: number; usage: Usage };

/** A message or a step, which a log's later records can point back to. */
export interface Place {
  index: number;
  /** Its first event. 0 until that is written. */
  seq: number;
  /** Only a prompt, a step or a change to the history makes a branch that is worth a rewind. */
  branches: number;
  /** Where the history that is in force here begins. */
  floor: Place | null;
  /** The last prompt that is in force here, and the place before its turn. */
  prompt: { before: Place } | null;
}

interface Reply {
  id: string;
  at: string;
  /** Null for a message that no call gave. */
  model: string | null;
  usage: Usage | null;
  blocks: Block[];
  /** The number of its event, once that is written. */
  step: number | null;
}

/**
 * Turns a log's messages into events as they come. It never looks far ahead, so a log that has grown gives the same events
 * first. Only a reply's lines, and what may lead into the next prompt, wait for the record after them.
 */
export class LogTimeline {
  /** The time of the record that is being read. */
  at: string;
  entries: Entry[] = [];
  events = 0;
  hasMessages = false;
  title = "";
  private readonly places: Place[] = [{ index: 0, seq: 0, branches: 0, floor: null, prompt: null }];
  private turn = 0;
  private prompted = false;
  private lead: (() => void)[] = [];
  private beforeLead: Place | null = null;
  private reply: Reply | null = null;
  private readonly calls = new Map<string, { seq: number; step: number; turn: number }[]>();
  private openCall: string | null = null;
  private readonly warn: (warning: string) => void;

  constructor(at: string, warn: (warning: string) => void) {
    this.at = at;
    this.warn = warn;
  }

  get start(): Place {
    return this.places[0] as Place;
  }

  get latest(): Place {
    return this.places.at(-1) ?? this.start;
  }

  /** A reply has begun, and has so far only thought. */
  get isMidReply(): boolean {
    return this.reply?.step === null && textOf(partsOf(this.reply.blocks)).trim() === "";
  }

  private push(body: EventBody, at: string = this.at): number {
    this.entries.push({ event: { ...body, seq: ++this.events, turn: this.turn, at } });
    return this.events;
  }

  private place(branches: boolean, from: Place = this.latest): Place {
    if (branches) this.beforeLead = null;
    const place = { ...from, index: this.places.length, seq: 0, branches: this.latest.branches + Number(branches) };
    this.places.push(place);
    return place;
  }

  private writeReply(): number {
    const { reply } = this;
    if (!reply || reply.step !== null) return reply?.step ?? 0;
    const { model, usage, blocks, at } = reply;
    const parts = partsOf(blocks);
    const [call] = callEvents(blocks, 0);
    const outcome = textOf(parts).trim() || (call ? `Calls ${call.name} ${call.arguments}` : "");
    reply.step = ++this.events;
    const event: Event = {
      type: "model.message",
      parts,
      ...(model === null && { injected: true }),
      seq: reply.step,
      turn: this.turn,
      at,
    };
    this.entries.push({ event, ...(model !== null && { call: { model, usage, outcome } }) });
    return reply.step;
  }

  /** Writes out all that waits. The end of a log that goes on later does this too, so it changes no place. */
  flush(): void {
    this.writeReply();
    if (this.lead.length > 0) this.turn ||= 1;
    for (const write of this.lead.splice(0)) write();
  }

  /** What stands between a reply and a prompt belongs to the prompt's turn, so it waits to see whether one follows. */
  private addLead(place: Place, body: () => EventBody): void {
    const { at } = this;
    this.writeReply();
    this.beforeLead ??= this.places[place.index - 1] ?? null;
    this.lead.push(() => {
      place.seq = this.push(body(), at);
    });
  }

  /** What every request begins with. It counts only before the first message. */
  front(instructions: Part[], tools: ToolDefinition[]): void {
    if (this.places.length > 1 || this.events > 0) return;
    if (instructions.length > 0) this.push({ type: "system.message", parts: instructions });
    if (tools.length > 0) this.push({ type: "tools.declared", tools });
  }

  injected(type: "harness.message" | "system.message", parts: Part[]): void {
    if (parts.length > 0) this.addLead(this.place(false), () => ({ type, parts }));
  }

  prompt(parts: Part[]): void {
    this.writeReply();
    const before = this.beforeLead ?? this.latest;
    // Whatever comes before the first prompt belongs to turn 1.
    if (this.prompted)
      this.push({
        type: "turn.closed",
        status: this.openCall === null ? "completed" : "interrupted",
        ending: "recorded",
      });
    if (this.prompted || this.turn === 0) this.turn++;
    this.flush();
    Object.assign(this.place(true), { seq: this.push({ type: "user.message", parts }), prompt: { before } });
    [this.prompted, this.hasMessages, this.reply, this.openCall] = [true, true, null, null];
    this.title ||= textOf(parts).slice(0, 1000);
  }

  /** Adds to the reply of this id, which may have begun in an earlier record. Returns the events of its calls. */
  replied(id: string, blocks: readonly Block[], model: string | null): number[] {
    if (this.reply?.id !== id) {
      this.flush();
      this.turn ||= 1;
      this.place(true).seq = this.events + 1;
      [this.reply, this.hasMessages, this.openCall] = [
        { id, at: this.at, model, usage: null, blocks: [], step: null },
        true,
        null,
      ];
    }
    const { reply } = this;
    for (const block of blocks) reply.blocks.push(block);
    if (reply.step !== null && partsOf(blocks).length > 0)
      this.push({
        type: "message.revised",
        of: reply.step,
        parts: partsOf(reply.blocks),
        reason: "the log gave the rest of this reply later",
      });
    return callEvents(blocks, 0).map((call) => {
      const step = this.writeReply();
      const seq = this.push({ ...call, step });
      this.calls.set(call.callId, [...(this.calls.get(call.callId) ?? []), { seq, step, turn: this.turn }]);
      this.openCall = call.callId;
      return seq;
    });
  }

  /** The usage of the latest reply. A later report replaces an earlier one, so each call counts once. */
  used(usage: Usage): void {
    const { reply } = this;
    if (!reply || reply.model === null) return;
    const hasChanged = JSON.stringify(usage) !== JSON.stringify(reply.usage);
    reply.usage = usage;
    if (reply.step !== null && hasChanged) this.entries.push({ of: reply.step, usage });
  }

  /** The event of the call with this id that still awaits its result. */
  awaiting(id: string): number | undefined {
    return this.calls.get(id)?.at(-1)?.seq;
  }

  /** Injected text goes on waiting, since it is sent after all of a step's results. */
  result(result: BlockOf<"tool-result">): void {
    this.writeReply();
    this.turn ||= 1;
    this.beforeLead = null;
    const waiting = this.calls.get(result.id);
    const call = waiting?.pop();
    if (waiting?.length === 0) this.calls.delete(result.id);
    if (!call) this.warn("a tool result has no call; requests hold it as marked text");
    if (this.openCall === result.id) this.openCall = null;
    this.push({
      type: "tool.result",
      step: call?.step ?? null,
      call: call?.seq ?? null,
      ok: result.ok,
      parts: resultParts(result),
    });
  }

  /** Goes on from an earlier place. Nothing happens when only injected text has come since. */
  rewindTo(to: Place): void {
    const next = this.places[to.index + 1];
    if (!next || to.branches === this.latest.branches) return;
    // What waits lies on the abandoned branch, and so stays in its turn.
    this.flush();
    const place = this.place(true, to);
    this.addLead(place, () => ({ type: "history.rewound", drops: { from: next.seq, to: this.events } }));
    this.beforeLead = place;
  }

  /** Goes back to before the last so many prompts. */
  rollBack(prompts: number): void {
    let to = this.latest;
    for (let left = prompts; left > 0 && to.prompt; left--) to = to.prompt.before;
    this.rewindTo(to);
  }

  /** A summary takes the place of all that is in force, or of all before `kept`. */
  compact(parts: Part[], kept?: Place): Place {
    const first = this.latest.floor ?? this.places[1];
    this.flush();
    const place = this.place(true);
    const keeps = first && kept && kept.index > first.index;
    const drops = (): Range => ({ from: first?.seq ?? 0, to: keeps ? kept.seq - 1 : this.events });
    // A log may begin with the summary of another.
    this.addLead(place, () =>
      first ? { type: "history.compacted", drops: drops(), parts } : { type: "harness.message", parts },
    );
    place.floor = keeps ? kept : place;
    return place;
  }
}
