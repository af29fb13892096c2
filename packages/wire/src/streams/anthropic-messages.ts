import { tryJson } from "@context-lab/core";
import type { Json, StreamCodec } from "../codec.ts";
import { recordOr, recordsIn, textOr } from "../fields.ts";
import { errorIn, inPieces, namedEvent } from "./events.ts";

/** Each delta adds to the member of the same name: `text`, `thinking`, `signature`, `partial_json` and so on. */
function applyDelta(block: Json, { type: _type, citation, ...members }: Json): void {
  if (citation && Array.isArray(block.citations)) block.citations.push(citation);
  else if (citation) block.citations = [citation];
  for (const [name, value] of Object.entries(members)) {
    if (typeof value === "string") block[name] = textOr(block[name]) + value;
  }
}

function finished({ partial_json: input, ...block }: Json): Json {
  return input ? { ...block, input: recordOr(tryJson(textOr(input))) } : block;
}

function streamBlock(block: Json, index: number): Json[] {
  const delta = (change: Json): Json => ({ type: "content_block_delta", index, delta: change });
  const start = (empty: Json): Json => ({ type: "content_block_start", index, content_block: { ...block, ...empty } });
  const events =
    block.type === "text"
      ? [start({ text: "" }), ...inPieces(textOr(block.text)).map((text) => delta({ type: "text_delta", text }))]
      : block.type === "tool_use"
        ? [start({ input: {} }), delta({ type: "input_json_delta", partial_json: JSON.stringify(block.input) })]
        : [start({})];
  return [...events, { type: "content_block_stop", index }];
}

export const anthropicStream: StreamCodec = {
  asks: { stream: true },

  read(events) {
    let message: Json | null = null;
    const blocks = new Map<unknown, Json>();
    for (const event of events) {
      const block = blocks.get(event.index);
      if (event.type === "message_start") message = { ...recordOr(event.message) };
      else if (event.type === "content_block_start") blocks.set(event.index, { ...recordOr(event.content_block) });
      else if (event.type === "content_block_delta" && block) applyDelta(block, recordOr(event.delta));
      else if (event.type === "message_delta" && message) {
        // Usage is cumulative, and a later null does not take back an earlier figure.
        const known = Object.entries(recordOr(event.usage)).filter(([, value]) => value !== null);
        const usage = Object.assign(recordOr(message.usage), Object.fromEntries(known));
        Object.assign(message, recordOr(event.delta), { usage });
      }
    }
    return {
      body: message && { ...message, content: [...recordsIn(message.content), ...[...blocks.values()].map(finished)] },
      error: errorIn(events.find(({ type }) => type === "error") ?? {}),
      complete: events.some(({ type }) => type === "message_stop"),
    };
  },

  write: ({ content, stop_reason, stop_sequence, ...message }) =>
    [
      { type: "message_start", message: { ...message, content: [], stop_reason: null, stop_sequence: null } },
      ...recordsIn(content).flatMap(streamBlock),
      { type: "message_delta", delta: { stop_reason, stop_sequence }, usage: message.usage },
      { type: "message_stop" },
    ].map(namedEvent),
};
