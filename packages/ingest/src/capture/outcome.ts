import { type Block, fromBytes, messageOf, plural, type RequestOutcome, tryJson, UserError } from "@context-lab/core";
import type { CallEnding, CallFacts } from "@context-lab/store";
import { countOrNull, type Json, judgeResponse, recordOr } from "@context-lab/wire";
import { decodeContent } from "./content-encoding.ts";

export interface ReadOutcome extends RequestOutcome {
  at: string;
  /** The reply, if a whole one came and could be read. */
  reply: Json | null;
  blocks: Block[];
}

/** What the end of an exchange comes to. An upstream that answered in a form of its own has still answered. */
export function readOutcome({ format, purpose }: CallFacts, { at, response, broken }: CallEnding): ReadOutcome {
  const without = (status: RequestOutcome["status"], text: string): ReadOutcome => ({
    at,
    response,
    status,
    text,
    usage: null,
    reply: null,
    blocks: [],
  });
  const brokenOff = broken && without(broken.status, broken.reason);
  if (!response) return brokenOff ?? without("interrupted", "No response was recorded.");
  const accepted = response.status >= 200 && response.status < 300;
  let body: Uint8Array;
  try {
    body = decodeContent(response.body, response.headers);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return (
      brokenOff ??
      without(
        accepted ? "answered" : "failed",
        `The response (${response.status}) cannot be read: ${messageOf(error)}.`,
      )
    );
  }
  if (purpose === "count" && accepted) {
    const input = countOrNull(recordOr(tryJson(fromBytes(body))).input_tokens);
    if (input === null) return brokenOff ?? without("answered", "The reply holds no count.");
    return {
      ...without("answered", plural(input, "token")),
      usage: { input, output: 0, cacheRead: null, cacheWritten: null },
    };
  }
  const { verdict, text, usage, blocks, body: reply } = judgeResponse(format, response.status, body);
  // A client may hang up as soon as it has the last event, and that breaks nothing.
  if (verdict === "answered") return { at, response, status: "answered", text, usage, reply, blocks };
  if (verdict === "refused" || verdict === "errored") return without("failed", text);
  return brokenOff ?? without(verdict === "cut" ? "failed" : "answered", text);
}
