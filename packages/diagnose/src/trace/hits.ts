import { type Event, type Part, textOf } from "@context-lab/core";
import { textOr } from "@context-lab/wire";
import { decodeEscapes, foldText } from "./fold-text.ts";

/** A piece of an event that a block can carry. */
export interface Passage {
  event: Event;
  /** The message that it belongs to. For a revision, that is the one which it revises. */
  about: Event;
  piece: number;
  isReasoning: boolean;
  folded: string;
}

function partText(part: Part): string {
  if (part.type === "opaque")
    return textOr(part.native.value.content) || JSON.stringify({ ...part.native.value, encrypted_content: undefined });
  return part.type === "image" ? "" : part.text;
}

function textsOf(event: Event, about: Event): { text: string; isReasoning?: boolean }[] {
  if (event.type === "tool.call") return [{ text: `${event.name} ${decodeEscapes(event.arguments)}` }];
  if (event.type === "tools.declared")
    return [
      {
        text: event.tools
          .map(({ name, description, schema }) => `${name} ${description} ${decodeEscapes(JSON.stringify(schema))}`)
          .join("\n"),
      },
    ];
  if (!("parts" in event)) return [];
  // A result is one block, however many parts it has.
  if (about.type === "tool.result") return [{ text: textOf(event.parts) }];
  return event.parts.map((part) => ({ text: partText(part), isReasoning: part.type === "reasoning" }));
}

/** A history's text, ready to be searched. Events are added in order, and each is folded only once. */
export class HistoryText {
  /** Event n is at index n - 1. */
  readonly events: Event[] = [];
  private readonly passages: Passage[] = [];
  private folded = 0;

  /** Prepares up to `most` more events for searching, and says whether any are left. */
  fold(most = Number.POSITIVE_INFINITY): boolean {
    for (const event of this.events.slice(this.folded, this.folded + most)) {
      this.folded++;
      const about = (event.type === "message.revised" && this.events[event.of - 1]) || event;
      for (const [piece, { text, isReasoning = false }] of textsOf(event, about).entries()) {
        if (text !== "")
          this.passages.push({ event, about, piece, isReasoning, folded: foldText(decodeEscapes(text)) });
      }
    }
    return this.folded < this.events.length;
  }

  find(sought: string): Passage[] {
    this.fold();
    const folded = foldText(sought).trim();
    return this.passages.filter((passage) => passage.folded.includes(folded));
  }
}
