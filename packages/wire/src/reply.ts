import { type Block, type BlockOf, type EventBody, type Part, textParts } from "@context-lab/core";
import { ofKind } from "./content.ts";

function partsOfBlock(block: Block): Part[] {
  switch (block.kind) {
    case "system":
    case "user":
    case "model":
      return textParts(block.text);
    case "image":
      return [{ type: "image", url: block.url }];
    case "reasoning":
      return [{ type: "reasoning", text: block.text, native: block.native }];
    case "opaque":
      return [{ type: "opaque", native: block.native }];
    case "tool-definition":
    case "tool-call":
    case "tool-result":
      return [];
  }
}

/** The blocks of a message as the parts of an event. Calls and results are events of their own. */
export function partsOf(blocks: readonly Block[]): Part[] {
  return blocks.flatMap(partsOfBlock);
}

export function resultParts({ text, images }: BlockOf<"tool-result">): Part[] {
  return [...textParts(text), ...images.map((url): Part => ({ type: "image", url }))];
}

/** The calls of a model message whose event is numbered `step`. */
export function callEvents(blocks: readonly Block[], step: number): Extract<EventBody, { type: "tool.call" }>[] {
  return ofKind(blocks, "tool-call").map(({ id, name, arguments: text }) => ({
    type: "tool.call",
    step,
    callId: id,
    name,
    arguments: text,
  }));
}

/** A reply in words: its text, then a line for each call. */
export function answerOf(blocks: readonly Block[]): string {
  return [
    ...ofKind(blocks, "model").map(({ text }) => text),
    ...ofKind(blocks, "tool-call").map((call) => `Calls ${call.name} ${call.arguments}`),
  ].join("\n");
}
