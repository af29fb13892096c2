import type { IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import { blockText, type Format, fromBytes, safeHeaders, splitQuery, toBytes, UserError } from "@context-lab/core";
import { FIXTURE_MODEL } from "@context-lab/fixture";
import { decodeContent } from "@context-lab/ingest";
import type { Runtime } from "@context-lab/runtime";
import {
  CODECS,
  continuationOf,
  type Endpoint,
  isEventStream,
  type Json,
  layOut,
  parseBody,
  recordOr,
  textOr,
} from "@context-lab/wire";
import type { Answer } from "./upstream-call.ts";

function answer(status: number, text: string): Answer {
  const streams = isEventStream(text);
  return {
    status,
    headers: streams
      ? { "content-type": "text/event-stream; charset=utf-8" }
      : { "content-type": "application/json", "content-length": String(Buffer.byteLength(text)) },
    body: Readable.from((streams ? text.split(/(?<=\n\n)/) : [text]).map((part) => Buffer.from(part))),
  };
}

function json(status: number, body: Json): Answer {
  return answer(status, JSON.stringify(body));
}

/** Refuses a pointer to what it never held in the words of that format's provider, since clients recover by them. */
function unknownPointer(format: Format, body: Json): Answer | null {
  const { writeError } = CODECS[format];
  const pointers = layOut(format, body).blocks.flatMap(({ pointer, block }) =>
    pointer && block.kind === "opaque" ? [block.native.value] : [],
  );
  // A conversation that it has not seen is simply empty.
  const pointer = pointers.find(({ type }) => type !== "conversation");
  if (!pointer) return null;
  const message = `The fixture holds nothing under ${textOr(pointer.id) || continuationOf(format, body) || textOr(pointer.type)}.`;
  const refusal = writeError(message, format === "anthropic-messages" ? "not_found_error" : undefined);
  if (pointer.type === "thread")
    return json(404, {
      ...refusal,
      error: { ...recordOr(refusal.error), details: { error_code: "thread_not_found" } },
    });
  if (pointer.type === "item_reference") return json(404, refusal);
  return json(400, {
    error: {
      ...recordOr(refusal.error),
      param: pointer.type,
      code: pointer.type === "prompt" ? null : "previous_response_not_found",
    },
  });
}

/**
 * The fixture model behind a provider's HTTP. What a provider would hold between calls is taken from the captures and
 * written out, so the model itself still gets bytes and nothing else.
 */
export async function callFixture(
  { fixture, stitcher, meter }: Runtime,
  { format, purpose }: Endpoint,
  request: IncomingMessage,
  bytes: Uint8Array,
): Promise<Answer> {
  try {
    if (purpose === "summary") throw new UserError("invalid-input", "the fixture does not compact");
    const sent = fromBytes(decodeContent(bytes, safeHeaders(request.headers)));
    const text = await stitcher.expand(format, sent, parseBody(sent));
    const body = parseBody(text);
    const refusal = unknownPointer(format, body);
    if (refusal) return refusal;
    if (purpose === "count") {
      const counts = await meter.tally(null).count(layOut(format, body).blocks.map(({ block }) => blockText(block)));
      return json(200, {
        ...(format === "openai-responses" && { object: "response.input_tokens" }),
        input_tokens: counts.reduce((sum, tokens) => sum + tokens, 0),
      });
    }
    const { status, body: reply } = await fixture(format, toBytes(text));
    return answer(status, fromBytes(reply));
  } catch (error) {
    if (error instanceof UserError && !error.code.startsWith("store-"))
      return json(400, CODECS[format].writeError(error.message));
    throw error;
  }
}

/** Any path that carries no history. */
export function askFixture(method: string, path: string): Answer {
  if (method === "GET" && splitQuery(path)[0].endsWith("/models")) {
    const model = {
      id: FIXTURE_MODEL,
      object: "model",
      type: "model",
      display_name: "Fixture",
      created: 0,
      owned_by: "context-lab",
    };
    return json(200, { object: "list", data: [model], has_more: false, first_id: model.id, last_id: model.id });
  }
  const paths = Object.values(CODECS).map((codec) => codec.path);
  return json(
    404,
    CODECS["anthropic-messages"].writeError(`The fixture answers POST ${paths.join(", ")}.`, "not_found_error"),
  );
}
