import { z } from "zod";
import { MARKERS } from "./markers.ts";

/** What was true when a round began. It is saved with the request, so that a replay sees the same present. */
export const LiveState = z.object({
  round: z.int(),
  roundLimit: z.int(),
  now: z.string(),
  zone: z.string(),
  elapsedSeconds: z.int(),
});
export type LiveState = z.infer<typeof LiveState>;

export const LiveView = LiveState.extend({ prefixTokens: z.int(), text: z.string() });
export type LiveView = z.infer<typeof LiveView>;

export function renderLiveView(live: LiveState, turn: number, prefixTokens: number): LiveView {
  const text = [
    MARKERS.live,
    `budget: turn ${turn}, round ${live.round} of ${live.roundLimit}, ${prefixTokens} tokens, ${live.elapsedSeconds} s`,
    `clock: ${live.now.replace(/\.\d+Z$/, "Z")}, ${live.zone}`,
  ].join("\n");
  return { ...live, prefixTokens, text };
}

export function renderSourcesPool(): string {
  return `${MARKERS.sources}\nNo sources yet.`;
}
