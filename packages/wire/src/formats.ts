import {
  type Block,
  type Format,
  fromBytes,
  JsonGauge,
  LIMITS,
  messageOf,
  toBytes,
  toolsAfterLead,
  UserError,
} from "@context-lab/core";
import { anthropicMessages } from "./anthropic-messages.ts";
import type { Codec, Json, WireMessage } from "./codec.ts";
import { inCacheOrder } from "./content.ts";
import { objectAt } from "./fields.ts";
import { openaiChat } from "./openai-chat.ts";
import { openaiResponses } from "./openai-responses.ts";

export const CODECS: Record<Format, Codec> = {
  "anthropic-messages": anthropicMessages,
  "openai-chat": openaiChat,
  "openai-responses": openaiResponses,
};

/** A body wraps values that may themselves nest to the limit, such as a call's arguments. */
const BODY_DEPTH = LIMITS.jsonDepth + 10;

export function parseBody(text: string): Json {
  const excess = new JsonGauge(LIMITS.bodyValues, BODY_DEPTH).excessOf(text);
  if (excess) throw new UserError("too-large", `the body ${excess}`);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new UserError("invalid-json", `the body is not JSON: ${messageOf(error)}`);
  }
  return objectAt(value, "the body");
}

export function jsonBytes(body: Json): Uint8Array {
  return toBytes(JSON.stringify(body));
}

/** A block with its place in the body. */
export interface LaidBlock {
  block: Block;
  /** The index of its message in the codec's list. Null for what stands outside the list. */
  item: number | null;
  /** It stands for context that the provider holds. */
  pointer: boolean;
}

export interface LaidOut {
  /** In the order of a manifest's blocks. */
  blocks: LaidBlock[];
  messages: WireMessage[];
  /** The blocks that carry a cache marker. */
  marked: Set<Block>;
}

export function layOut(format: Format, body: Json): LaidOut {
  const request = CODECS[format].readRequest(body);
  const { tools, system, messages, pointers = [] } = request;
  const isReference = (block: Block): boolean =>
    block.kind === "opaque" && block.native.value.type === "item_reference";
  const blocks = toolsAfterLead<LaidBlock>([
    ...[...tools, ...system].map((block) => ({ block, item: null, pointer: false })),
    ...pointers.map((block) => ({ block, item: null, pointer: true })),
    ...messages.flatMap((message, item) =>
      message.blocks.map((block) => ({ block, item, pointer: isReference(block) })),
    ),
  ]);
  return { blocks, messages, marked: new Set(CODECS[format].markedBlocks(body, request)) };
}

export function encodeRequest(
  format: Format,
  model: string,
  blocks: readonly Block[],
  markers: readonly number[] = [],
  stream = false,
): Uint8Array {
  const codec = CODECS[format];
  return jsonBytes({ ...codec.writeRequest(model, blocks, markers), ...(stream && codec.stream.asks) });
}

export function decodeRequest(format: Format, bytes: Uint8Array): Block[] {
  return layOut(format, parseBody(fromBytes(bytes))).blocks.map(({ block }) => block);
}

export interface AdmittedRequest {
  model: string;
  body: Json;
  /** In the order in which the provider reads them. */
  blocks: Block[];
  /** Null for a format that caches without markers. */
  marked: Block[] | null;
}

export type Admission = ({ ok: true } & AdmittedRequest) | { ok: false; reason: string };

/** Reads a request as its provider would, and refuses what the provider would refuse. */
export function admitRequest(format: Format, bytes: Uint8Array): Admission {
  try {
    const body = parseBody(fromBytes(bytes));
    if (typeof body.model !== "string") return { ok: false, reason: "model is required" };
    const request = CODECS[format].readRequest(body);
    const reason = CODECS[format].refusal(body, request);
    if (reason !== null) return { ok: false, reason };
    return {
      ok: true,
      model: body.model,
      body,
      blocks: inCacheOrder(request),
      marked: CODECS[format].markedBlocks(body, request),
    };
  } catch (error) {
    if (error instanceof UserError) return { ok: false, reason: error.message };
    throw error;
  }
}
