import type { Block, BlockOf, Dialect, Format, Role, Usage } from "@context-lab/core";

export type Json = Record<string, unknown>;

export interface WireMessage {
  role: Role | "system";
  blocks: Block[];
}

export interface WireRequest {
  /** Instructions that stand outside the messages. */
  system: Block[];
  tools: BlockOf<"tool-definition">[];
  messages: WireMessage[];
}

export interface Reply {
  blocks: Block[];
  usage: Usage | null;
}

/** One provider format. Its readers throw a `UserError` that gives the path of what they cannot read. */
export interface Codec {
  format: Format;
  dialect: Dialect;
  /** `markers` are the indexes of the blocks that get a cache marker. */
  writeRequest(model: string, blocks: readonly Block[], markers: readonly number[]): Json;
  readRequest(body: Json): WireRequest;
  readMessage(message: Json, path: string): WireMessage;
  /** The blocks that carry a cache marker. Null for a format that caches without them. */
  markedBlocks(body: Json, request: WireRequest): Block[] | null;
  /** Why the provider would refuse a request that reads well, or null. */
  refusal(body: Json, request: WireRequest): string | null;
  writeReply(id: string, model: string, reply: Reply): Json;
  readReply(body: Json): Reply;
  writeError(message: string): Json;
}
