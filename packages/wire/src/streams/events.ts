import { excessOfLines, isRecord, JsonGauge, tryJson, UserError } from "@context-lab/core";
import { createParser } from "eventsource-parser";
import type { Json } from "../codec.ts";
import { recordOr, textOr } from "../fields.ts";

/** The parser searches all that it is fed for both line endings at every line, which is quadratic where one is rare. */
const SLICE_CHARS = 8192;

/** Stands for the data `[DONE]`. */
export const DONE: Json = Object.freeze({});

/** The JSON object of each server-sent event. Any other data, such as half an event, is passed over. */
export function readEvents(stream: string): Json[] {
  const excess = excessOfLines(stream);
  if (excess) throw new UserError("too-large", `the stream ${excess}`);
  const events: Json[] = [];
  const gauge = new JsonGauge();
  const parser = createParser({
    onEvent({ data }) {
      const value = data.trim() === "[DONE]" ? DONE : tryJson(data, gauge);
      if (gauge.isFull) throw new UserError("too-large", `the stream ${gauge.excessOf(data)}`);
      if (isRecord(value)) events.push(value);
    },
  });
  for (let at = 0; at < stream.length; at += SLICE_CHARS) parser.feed(stream.slice(at, at + SLICE_CHARS));
  parser.feed("\n\n");
  return events;
}

export function namedEvent(event: Json): string {
  return `event: ${textOr(event.type)}\ndata: ${JSON.stringify(event)}\n\n`;
}

/** A text cut after each run of white space, as a model would stream it. */
export function inPieces(text: string): string[] {
  return text.split(/(?<=\s)(?=\S)/);
}

/** The text of a body's `error`, which is an object with a message or, from some compatible servers, a string. */
export function errorIn({ error }: Json): string | null {
  return error ? textOr(error) || textOr(recordOr(error).message) || JSON.stringify(error) : null;
}
