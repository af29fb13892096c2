import { type Family, instantOf } from "@context-lab/analysis";
import { useEffect, useState } from "react";

/** Nothing says that an agent has ended, so it counts as running for this long after its last event. */
const LIVE_MS = 120_000;
const TICK_MS = 15_000;

export const LIVE_MEANS = "An agent added to it in the last two minutes";

/** The time of this render. The component is rendered again now and then, so that what it says of the time stays true. */
export function useNow(): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick((ticks) => ticks + 1), TICK_MS);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}

/** A transcript has no times, so its events bear that of its import. A log, which names its agent, has its own. */
export function isLive(family: Family, now: number): boolean {
  const { origin, agent } = family.conversation;
  const hasOwnTimes = origin === "capture" || (origin === "import" && agent !== undefined);
  return hasOwnTimes && Math.abs(now - instantOf(family)) < LIVE_MS;
}
