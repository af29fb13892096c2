import { type Finding, figure, plural, type RequestSummary } from "@context-lab/core";
import type { Sighting } from "../trace/sighting.ts";
import { findingOf } from "./detector.ts";

/** Tokenizers differ by a fifth or so, and none of them by this much. */
const FAR_BELOW = 0.6;
const FEWEST_MISSING = 100;
const SMALLEST_WINDOW = 2048;

/** Why the provider's count of a request's input is too low to be of all of it, or null. */
export function shortfallOf({ usage }: RequestSummary, { certainTokens, innerSystemTokens }: Sighting): string | null {
  const counted = usage?.input ?? 0;
  const missing = certainTokens - counted;
  if (counted <= 0 || missing < FEWEST_MISSING) return null;
  const figures = `the provider counted ${plural(counted, "token")} of input, where we count at least ${figure(certainTokens)}`;
  if (missing > innerSystemTokens * 0.7 && missing < innerSystemTokens * 1.3 && missing > certainTokens * 0.2) {
    return `${figures}: short by about the size of the system messages inside the conversation`;
  }
  const window = 2 ** Math.round(Math.log2(counted));
  if (window >= SMALLEST_WINDOW && Math.abs(counted - window) <= 8 && counted < certainTokens * 0.9)
    return `${figures}, which fills a window of ${plural(window, "token")}`;
  return counted < certainTokens * FAR_BELOW ? figures : null;
}

/** Unlike the other findings this one needs the response, so it is made afresh from a request's usage. */
export function serverTruncation(summary: RequestSummary, sighting: Sighting, isAskedFor: boolean): Finding[] {
  const shortfall = shortfallOf(summary, sighting);
  if (shortfall === null) return [];
  const evidence = shortfall.charAt(0).toUpperCase() + shortfall.slice(1);
  const fault = isAskedFor
    ? ({
        kind: "compaction",
        message: "The provider removed part of this request, as its context management asks.",
        remedy: "Keep what must survive out of the parts that are cleared.",
      } as const)
    : ({
        kind: "server-truncation",
        message:
          "The server counted far less input than this request holds, so the model probably did not get all of it.",
        remedy: "Raise the server's context length (num_ctx on Ollama), and check that no adapter drops messages.",
      } as const);
  return [findingOf(summary, { ...fault, evidence, events: [] })];
}
