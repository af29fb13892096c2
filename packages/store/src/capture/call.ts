import type { Exchange, Format, HeaderMap, RequestSummary } from "@context-lab/core";
import type { Naming } from "@context-lab/profiles";

/** All that is kept of a call besides its body. */
export interface CallFacts {
  at: string;
  format: Format;
  purpose: RequestSummary["purpose"];
  exchange: Exchange;
  /** Its ids are hashes, since only their equality matters. */
  naming: Naming | null;
  /** The call holds no request, and fetches the reply of this name. */
  fetches?: string;
  /** The runs of `capture` whose program made the call, or the run of the library that recorded it. */
  runs?: string[];
  /** The call joins a conversation of another run only if it resumes one, and none of its own run fits. */
  staysInRun?: boolean;
}

export interface CallEnding {
  at: string;
  response: { status: number; headers: HeaderMap; body: Uint8Array } | null;
  /** Why the exchange did not run to its end. */
  broken: { status: "failed" | "interrupted"; reason: string } | null;
}

/** How a call ends when the process that relayed it has ended first. `response` is what had arrived. */
export function cutOff(now: number, response: CallEnding["response"]): CallEnding {
  const reason = "The server ended while the upstream held the call.";
  return { at: new Date(now).toISOString(), response, broken: { status: "interrupted", reason } };
}
