import { type Event, type Format, type Part, type PartTokens, textOf, type Usage } from "@context-lab/core";
import type { Recipe, TurnCount } from "@context-lab/store";
import type { NewTally } from "../importer.ts";
import type { Entry } from "./timeline.ts";

/** The tokenizer reads 4 MB a second. Past this much of a log, its text is taken to be as dense as that before. */
const COUNTED_CHARS = 2_000_000;

function partText(part: Part): string {
  return part.type === "opaque" ? JSON.stringify(part.native.value) : part.type === "image" ? "[image]" : part.text;
}

function textsOf(event: Event): string[] {
  if (event.type === "tool.call") return [`${event.name} ${event.arguments}`];
  if (event.type === "tool.result") return [textOf(event.parts)];
  if (event.type === "tools.declared") return event.tools.map((tool) => JSON.stringify(tool));
  return "parts" in event ? event.parts.map(partText) : [];
}

/** What a run of entries adds to the store. */
export interface Batch {
  events: Event[];
  recipes: Recipe[];
  turns: TurnCount[];
  /** For recipes of earlier batches, by their `upTo`. */
  usages: Map<number, Usage>;
}

/** Makes a log's reconstructed requests. Their sizes are running sums, so the cost is linear. */
export class Sizer {
  /** The tokens in force after each event, without the front. */
  private readonly totals: number[] = [0];
  /** How many of those are in earlier turns. */
  private readonly histories: number[] = [0];
  private readonly format: Format;
  private readonly newTally: NewTally;
  private readonly counted = { chars: 0, tokens: 0 };
  private front = 0;
  private history = 0;
  private lastReply = 0;
  private turn = { turn: 0, firstSeq: 0, tokens: 0, rounds: 0 };

  constructor(format: Format, newTally: NewTally) {
    this.format = format;
    this.newTally = newTally;
  }

  private async sizeOf(event: Event): Promise<number> {
    const { counted } = this;
    let size = 0;
    for (const text of textsOf(event)) {
      const sample = text.slice(0, COUNTED_CHARS - counted.chars);
      const [tokens = 0] = sample === "" ? [] : await this.newTally().count([sample]);
      counted.chars += sample.length;
      counted.tokens += tokens;
      size += tokens + Math.ceil(((text.length - sample.length) * counted.tokens) / (counted.chars || 1));
    }
    return size;
  }

  private advance(event: Event, size: number): void {
    const { totals, histories } = this;
    let total = totals.at(-1) ?? 0;
    if (event.turn !== this.turn.turn)
      [this.turn, this.history] = [{ turn: event.turn, firstSeq: event.seq, tokens: 0, rounds: 0 }, total];
    if (event.type === "history.rewound") {
      const last = event.drops.from - 1;
      total = totals[last] ?? 0;
      this.history = last < this.turn.firstSeq ? total : (histories[last] ?? 0);
    } else if (event.type === "history.compacted") {
      const dropped = Math.min(total, totals[event.drops.to] ?? 0);
      // No pin brings back what a turn lost in its own course.
      this.turn.tokens -= Math.max(0, dropped - this.history);
      [total, this.history] = [total - dropped, Math.max(0, this.history - dropped)];
    }
    histories.push(this.history);
    const added = event.type === "message.revised" ? size - this.lastReply : size;
    if (event.type === "model.message" || event.type === "message.revised") this.lastReply = size;
    this.turn.tokens += added;
    if (event.turn === 0) this.front += added;
    totals.push(event.turn === 0 ? 0 : total + added);
  }

  /** Entries must come in order, from the log's first. */
  async batchOf(entries: readonly Entry[]): Promise<Batch> {
    const events: Event[] = [];
    const recipes = new Map<number, Recipe>();
    const turns = new Map<number, TurnCount>();
    const usages = new Map<number, Usage>();
    for (const entry of entries) {
      if ("of" in entry) {
        const recipe = recipes.get(entry.of);
        if (recipe) recipe.usage = entry.usage;
        else usages.set(entry.of - 1, entry.usage);
        continue;
      }
      const { event, call } = entry;
      const { seq, turn, at } = event;
      this.advance(event, await this.sizeOf(event));
      events.push(event);
      turns.set(turn, { turn, lastSeq: seq, tokens: this.turn.tokens });
      if (!call) continue;
      const { front, history, format } = this;
      const partTokens: PartTokens = {
        front,
        history,
        turn: (this.totals[seq - 1] ?? 0) - history,
        sources: 0,
        live: 0,
      };
      recipes.set(seq, { ...call, turn, at, format, partTokens, round: ++this.turn.rounds, upTo: seq - 1 });
    }
    return { events, usages, recipes: [...recipes.values()], turns: [...turns.values()] };
  }
}
