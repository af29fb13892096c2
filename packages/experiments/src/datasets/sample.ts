import { type Event, type EventBody, textParts } from "@context-lab/core";

/**
 * One thing that a request needs in order to answer. With `text`, it is sent when the request holds that text, in a summary too.
 * Without, it is sent when its turn is. One that has neither a turn nor a text is broken, and is never sent.
 */
export interface Evidence {
  id: string;
  turn: number | null;
  text?: string;
}

export interface Question {
  text: string;
  expected: string | null;
  /** Null for a question that the data set does not score. An empty list scores 1. */
  evidence: Evidence[] | null;
  kind: string | null;
  /** Whether the fixture's rule can answer it at all. */
  suitsFixture: boolean;
}

/** One history, and the questions that are each asked as the turn after it. */
export interface Sample {
  events: Event[];
  questions: Question[];
}

/** A value from a file as text. Answers in particular are often numbers or lists. */
export function asText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

export function expectedOf(answer: unknown): string | null {
  if (answer === undefined || answer === null) return null;
  return Array.isArray(answer) ? answer.map(asText).join(", ") : asText(answer);
}

export function isBroken({ turn, text }: Evidence): boolean {
  return turn === null && text === undefined;
}

/** Writes a history one turn at a time. */
export class HistoryBuilder {
  private readonly events: Event[] = [];
  private at = "";
  turn = 0;

  add(body: EventBody): number {
    return this.events.push({ ...body, seq: this.events.length + 1, turn: this.turn, at: this.at });
  }

  /** Opens a turn, and returns its number. */
  prompt(text: string, at: Date, author?: string): number {
    this.close();
    [this.turn, this.at] = [this.turn + 1, at.toISOString()];
    this.add({ type: "user.message", parts: textParts(text), ...(author && { author }) });
    return this.turn;
  }

  reply(text: string): number {
    return this.add({ type: "model.message", parts: textParts(text) });
  }

  private close(): void {
    if (this.turn > 0) this.add({ type: "turn.closed", status: "completed", ending: "recorded" });
  }

  finish(): Event[] {
    this.close();
    return this.events;
  }
}
