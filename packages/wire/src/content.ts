import { type Block, type BlockOf, blockText, type Format, isRecord, type Usage } from "@context-lab/core";
import type { Json, WireRequest } from "./codec.ts";
import { countOrNull, stringAt } from "./fields.ts";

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

/** An opaque block for each of these members that a body has. */
export function pointersIn(format: Format, body: Json, members: readonly string[]): Block[] {
  return members
    .filter((name) => body[name])
    .map((name) => ({ kind: "opaque", role: "user", native: { format, value: { type: name, [name]: body[name] } } }));
}

export function openaiError(message: string, type = "invalid_request_error"): Json {
  return { error: { message, type, param: null, code: null } };
}

/** Both of OpenAI's formats count cached tokens as part of the input. */
export function openaiUsage(input: unknown, output: unknown, details: unknown): Usage | null {
  const sent = countOrNull(input);
  if (sent === null) return null;
  const { cached_tokens: read, cache_write_tokens: written } = isRecord(details) ? details : {};
  return {
    input: sent,
    output: countOrNull(output) ?? 0,
    cacheRead: countOrNull(read),
    cacheWritten: countOrNull(written),
  };
}
