import {
  type Block,
  type Format,
  fromBytes,
  isRecord,
  messageOf,
  tryJson,
  type Usage,
  UserError,
} from "@context-lab/core";
import type { Json, Received, Reply } from "./codec.ts";
import { CODECS, parseBody } from "./formats.ts";
import { answerOf } from "./reply.ts";
import { errorIn, readEvents } from "./streams/events.ts";

export function isEventStream(text: string): boolean {
  return /^\s*(event|data|id|retry|):/.test(text);
}

/** A reply's body, whether or not it was streamed. */
export function receive(format: Format, bytes: Uint8Array): Received {
  const text = fromBytes(bytes).replace(/^\ufeff/, "");
  const endsInFirstWord = ["event", "data"].some((field) => field.startsWith(text));
  if (endsInFirstWord || isEventStream(text)) return CODECS[format].stream.read(readEvents(text));
  const body = parseBody(text);
  return { body, error: errorIn(body), complete: true };
}

/** Of a stream that broke off, this gives what had arrived. */
export function decodeReply(format: Format, bytes: Uint8Array): Reply {
  const { body } = receive(format, bytes);
  return body ? CODECS[format].readReply(body) : { blocks: [], usage: null };
}

/** The reason in an error's body. A gateway's may be plain text. */
export function decodeError(bytes: Uint8Array): string | null {
  const text = fromBytes(bytes);
  const body = tryJson(text);
  if (body === undefined) return text.trim() || null;
  return isRecord(body) ? errorIn(body) : null;
}

/** What a response comes to. `text` is the answer, or why there is none. */
export interface Judged {
  verdict: "answered" | "refused" | "errored" | "cut" | "unreadable";
  text: string;
  body: Json | null;
  blocks: Block[];
  usage: Usage | null;
}

export function judgeResponse(format: Format, status: number, bytes: Uint8Array): Judged {
  const without = (verdict: Judged["verdict"], text: string): Judged => ({
    verdict,
    text,
    body: null,
    blocks: [],
    usage: null,
  });
  if (status < 200 || status > 299)
    return without(
      "refused",
      `The model refused the request (${status}): ${decodeError(bytes) ?? "it gave no reason"}`,
    );
  try {
    const { body, error, complete } = receive(format, bytes);
    if (error !== null) return without("errored", `The model failed after it had begun to answer: ${error}`);
    if (!body || !complete) return without("cut", "The stream ended before the reply was complete.");
    const { blocks, usage } = CODECS[format].readReply(body);
    return { verdict: "answered", text: answerOf(blocks), body, blocks, usage };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return without("unreadable", `The reply is not in the form of ${format}: ${messageOf(error)}.`);
  }
}
