import { type Format, type RequestSummary, splitQuery } from "@context-lab/core";

export interface Endpoint {
  format: Format;
  purpose: Exclude<RequestSummary["purpose"], "replay">;
}

/** Matched at the end, since gateways and clouds put their own segments in front. */
const ENDPOINTS: readonly [RegExp, Format, Endpoint["purpose"]][] = [
  [/(?<!\/threads\/[^/]+)\/messages$/, "anthropic-messages", "round"],
  [/\/messages\/count_tokens$/, "anthropic-messages", "count"],
  [/\/chat\/completions$/, "openai-chat", "round"],
  [/\/responses$/, "openai-responses", "round"],
  [/\/responses\/input_tokens$/, "openai-responses", "count"],
  [/\/responses\/compact$/, "openai-responses", "summary"],
];

/** What a call to this path carries. Null for one that holds no history. */
export function endpointOf(method: string, path: string): Endpoint | null {
  const bare = splitQuery(path)[0].replace(/\/$/, "");
  const found = method.toUpperCase() === "POST" && ENDPOINTS.find(([pattern]) => pattern.test(bare));
  return found ? { format: found[1], purpose: found[2] } : null;
}
