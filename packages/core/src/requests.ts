import type { Exchange, HeaderMap } from "./exchange.ts";
import type { RequestSummary } from "./manifest.ts";
import type { Usage } from "./parts.ts";
import type { Provenance } from "./provenance.ts";

export interface NewRequest
  extends Provenance,
    Pick<RequestSummary, "round" | "format" | "model" | "at" | "purpose" | "replayOf"> {
  body: Uint8Array;
  attempt?: number;
  /** The body as the model saw it, where that differs from the bytes. */
  context?: Uint8Array | null;
  exchange?: Exchange | null;
}

export type SavedRequest = Provenance & { body: Uint8Array; context: Uint8Array | null; exchange: Exchange | null };

export interface RequestOutcome {
  status: Exclude<RequestSummary["status"], "saved">;
  /** The answer, or the reason why there is none. */
  text: string;
  usage: Usage | null;
  response: { status: number; headers?: HeaderMap | undefined; body: Uint8Array } | null;
}

/** How much of an outcome's text a list of requests shows. */
export const OUTCOME_CHARS = 300;
