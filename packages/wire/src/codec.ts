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
  /** One for each element of the codec's `list`. */
  messages: WireMessage[];
  /** Members that stand for context which the provider holds, each as an opaque block. */
  pointers?: Block[];
}

export interface Reply {
  blocks: Block[];
  usage: Usage | null;
}

/** A reply's body, put together from a stream or read whole. */
export interface Received {
  body: Json | null;
  /** An error that came after the status 200. */
  error: string | null;
  /** False for a stream that broke off. */
  complete: boolean;
}

/** How one format streams a reply. */
export interface StreamCodec {
  /** The members that ask for a stream. */
  asks: Json;
  /** `events` are the JSON values of the stream's data lines. */
  read(events: readonly Json[]): Received;
  /** The text of each event that streams a whole reply to `request`. */
  write(reply: Json, request: Json): string[];
}

/** One provider format. Its readers throw a `UserError` that gives the path of what they cannot read. */
export interface Codec {
  format: Format;
  dialect: Dialect;
  path: string;
  /** The member that holds the messages. */
  list: "messages" | "input";
  /** A message's members that tie it to the reasoning behind it, and so go when that does. */
  reasoningMembers: readonly string[];
  stream: StreamCodec;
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
  /** `type` defaults to that of a refused request. */
  writeError(message: string, type?: string): Json;
}
