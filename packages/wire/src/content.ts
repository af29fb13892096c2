import { type Block, type BlockOf, blockText, isRecord } from "@context-lab/core";
import type { Json, WireRequest } from "./codec.ts";
import { stringAt } from "./fields.ts";

/** A result's content as text and images. A part of any other type shows as its JSON. */
export function toolResult(id: string, ok: boolean, content: readonly Block[]): BlockOf<"tool-result"> {
  return {
    kind: "tool-result",
    id,
    ok,
    text: content.flatMap((block) => (block.kind === "image" ? [] : [blockText(block)])).join("\n"),
    images: content.flatMap((block) => (block.kind === "image" ? [block.url] : [])),
  };
}

export function toolDefinition(tool: Json, schema: unknown, path: string): BlockOf<"tool-definition"> {
  return {
    kind: "tool-definition",
    name: stringAt(tool.name ?? tool.type, `${path}.name`),
    description: typeof tool.description === "string" ? tool.description : "",
    schema: isRecord(schema) ? schema : { type: "object" },
  };
}

export function ofKind<K extends Block["kind"]>(blocks: readonly Block[], kind: K): BlockOf<K>[] {
  return blocks.filter((block): block is BlockOf<K> => block.kind === kind);
}

/** Providers read tools, then instructions, then messages, and cache prefixes in that order. */
export function inCacheOrder({ tools, system, messages }: WireRequest): Block[] {
  return [...tools, ...system, ...messages.flatMap(({ blocks }) => blocks)];
}
