import type { Spot } from "@context-lab/core";
import type { Expectation, LabStep } from "./lab-file.ts";

/** With more than this, nothing stands out. */
const MOST_SPOTS = 3;

function inPresent({ rounds = {} }: Expectation): Spot[] {
  const all = Object.values(rounds);
  if (all.some(({ local, remote }) => local ?? remote)) return ["map"];
  return all.some(({ liveHas, liveLacks }) => liveHas ?? liveLacks) ? ["live-view"] : [];
}

function inTexts({ historyHas = [], requestHas = [], requestLacks, turns = {} }: Expectation): Spot[] {
  const hasGap = requestLacks !== undefined || Object.values(turns).includes("left-out");
  return [
    ...historyHas.slice(0, 1).map((text) => ({ inHistory: text })),
    ...(hasGap ? ["gaps" as const] : []),
    ...requestHas.slice(0, 1).map((text) => ({ inRequest: text })),
  ];
}

/** What a tour highlights in a step: what the step did, then where its expectations can be seen to hold. */
export function spotsOf({ point, send, replay, trace, bisect, expect }: LabStep): Spot[] {
  if (point) return point;
  if (trace) return trace.putBack ? ["added", "answer"] : ["trace", "gaps"];
  if (bisect) return [...(expect.needs ?? []).map((turn) => ({ turn })), "added", "answer"];
  if (expect.cacheReuse) return ["cache"];
  const answer: Spot[] = replay || expect.answer !== undefined || expect.answerHas ? ["answer"] : [];
  const did: Spot[] = send ? [expect.calls ? "this-turn" : "prompt"] : replay ? ["added"] : [];
  const spots = [...did, ...answer, ...inPresent(expect), ...inTexts(expect)].slice(0, MOST_SPOTS);
  return spots.length > 0 ? spots : ["request"];
}
