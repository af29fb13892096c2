import {
  type Block,
  type Format,
  fromBytes,
  isRecord,
  LIMITS,
  messageOf,
  nestsTooDeep,
  toBytes,
  toolsAfterLead,
  tryJson,
  UserError,
} from "@context-lab/core";
import { anthropicMessages } from "./anthropic-messages.ts";
import type { Codec, Json, Reply, WireRequest } from "./codec.ts";
import { inCacheOrder } from "./content.ts";
import { objectAt } from "./fields.ts";
import { openaiChat } from "./openai-chat.ts";

export const CODECS: Record<Format, Codec> = {
  "anthropic-messages": anthropicMessages,
  "openai-chat": openaiChat,
};

/** A body wraps values that may themselves nest to the limit, such as a call's arguments. */
const BODY_DEPTH = LIMITS.jsonDepth + 10;

function readBody(bytes: Uint8Array): Json {
  const text = fromBytes(bytes);
  if (nestsTooDeep(text, BODY_DEPTH))
    throw new UserError("too-large", `the body nests deeper than ${BODY_DEPTH} levels`);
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

function blocksOf(request: WireRequest): Block[] {
  return toolsAfterLead(inCacheOrder(request).map((block) => ({ block }))).map(({ block }) => block);
}

export function encodeRequest(
  format: Format,
  model: string,
  blocks: readonly Block[],
  markers: readonly number[] = [],
): Uint8Array {
  return jsonBytes(CODECS[format].writeRequest(model, blocks, markers));
}

export function decodeRequest(format: Format, bytes: Uint8Array): Block[] {
  return blocksOf(CODECS[format].readRequest(readBody(bytes)));
}

export interface AdmittedRequest {
  model: string;
  /** In the order in which the provider reads them. */
  blocks: Block[];
  /** Null for a format that caches without markers. */
  marked: Block[] | null;
}

export type Admission = ({ ok: true } & AdmittedRequest) | { ok: false; reason: string };

/** Reads a request as its provider would, and refuses what the provider would refuse. */
export function admitRequest(format: Format, bytes: Uint8Array): Admission {
  try {
    const body = readBody(bytes);
    if (typeof body.model !== "string") return { ok: false, reason: "model is required" };
    const request = CODECS[format].readRequest(body);
    const reason = CODECS[format].refusal(body, request);
    if (reason !== null) return { ok: false, reason };
    return {
      ok: true,
      model: body.model,
      blocks: inCacheOrder(request),
      marked: CODECS[format].markedBlocks(body, request),
    };
  } catch (error) {
    if (error instanceof UserError) return { ok: false, reason: error.message };
    throw error;
  }
}

export function decodeReply(format: Format, bytes: Uint8Array): Reply {
  return CODECS[format].readReply(readBody(bytes));
}

/** Both formats put an error's text at `error.message`. */
export function decodeError(bytes: Uint8Array): string | null {
  const body = tryJson(fromBytes(bytes));
  return isRecord(body) && isRecord(body.error) && typeof body.error.message === "string" ? body.error.message : null;
}
