import { setImmediate as breathe } from "node:timers/promises";

/** How often the store is asked whether a run was cancelled from elsewhere. */
const ASK_MS = 100;

/** Unwinds a run that has been cancelled or taken over. */
export class Stopped extends Error {}

/** What a run awaits between pieces of work: the server gets its turn, and a run that is over throws `Stopped`. */
export function pauseFor(cancel: AbortSignal, holds: () => Promise<boolean>): () => Promise<void> {
  let asked = Number.NEGATIVE_INFINITY;
  return async () => {
    await breathe();
    if (cancel.aborted) throw new Stopped();
    if (performance.now() - asked < ASK_MS) return;
    asked = performance.now();
    if (!(await holds())) throw new Stopped();
  };
}
