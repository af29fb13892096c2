import { z } from "zod";

export const FORMATS = ["anthropic-messages", "openai-chat", "openai-responses"] as const;
export const Format = z.enum(FORMATS);
export type Format = z.infer<typeof Format>;

/** A piece of a message exactly as one provider writes it. Only a request in that format can carry it. */
export const Native = z.object({ format: Format, value: z.record(z.string(), z.unknown()) });
export type Native = z.infer<typeof Native>;

/** The provider's own name for the piece. A file may have anything there. */
export function nativeType({ value }: Native): string {
  return typeof value.type === "string" ? value.type : "unknown";
}

export const Part = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  /** `url` is a data: URL or a remote address. A remote one is never fetched. */
  z.object({ type: z.literal("image"), url: z.string() }),
  z.object({ type: z.literal("reasoning"), text: z.string(), native: Native.optional() }),
  z.object({ type: z.literal("opaque"), native: Native }),
]);
export type Part = z.infer<typeof Part>;

export function textParts(text: string): Part[] {
  return text === "" ? [] : [{ type: "text", text }];
}

export function textOf(parts: readonly Part[]): string {
  return parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

export const ToolDefinition = z.object({
  name: z.string(),
  description: z.string(),
  schema: z.record(z.string(), z.unknown()),
});
export type ToolDefinition = z.infer<typeof ToolDefinition>;

/** As a provider reported it. `input` includes cached tokens on every format. */
export const Usage = z.object({
  input: z.number(),
  output: z.number(),
  cacheRead: z.number().nullable(),
  cacheWritten: z.number().nullable(),
});
export type Usage = z.infer<typeof Usage>;

/** The format for a model that is named as `fixture` or `UPSTREAM/MODEL`. Compatible servers all speak OpenAI Chat. */
export function defaultFormatOf(model: string): Format {
  return /^(fixture|anthropic)(\/|$)/.test(model) ? "anthropic-messages" : "openai-chat";
}
