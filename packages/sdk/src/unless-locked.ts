import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "@context-lab/core";
import type { Store } from "@context-lab/store";

/** No write of ours holds the lock this long. */
const LOCKED_MS = 1_000;
const LOOK_MS = 25;

/** False if the wait was given up, because another writer keeps the store locked or `cancel` has fired. The work goes on. */
export async function unlessLocked(store: Store, work: Promise<unknown>, cancel?: AbortSignal): Promise<boolean> {
  let watch: NodeJS.Timeout | undefined;
  const givenUp = new Promise<boolean>((resolve) => {
    watch = setInterval(() => (cancel?.aborted || store.lockWaitMs() > LOCKED_MS) && resolve(false), LOOK_MS);
  });
  return Promise.race([work.then(() => true), givenUp]).finally(() => clearInterval(watch));
}

/**
 * Like `unlessLocked`, but the work does not go on: every write of this process that waits for the lock is made to fail. That is put
 * off while `isNeeded` says that a caller waits for one of them. False if the work has failed so.
 */
export async function giveUpIfLocked(
  store: Store,
  work: Promise<unknown>,
  isNeeded: () => boolean = () => false,
): Promise<boolean> {
  let hasGivenUp = false;
  try {
    while (!(await unlessLocked(store, work))) {
      if (isNeeded()) continue;
      hasGivenUp = true;
      await store.endLockWaits();
    }
    return true;
  } catch (error) {
    if (error instanceof UserError && error.code === "store-unavailable" && hasGivenUp) return false;
    throw error;
  }
}

/** Does the same for the writes that nobody awaits, such as those of derived data. It ends once no write is waiting. */
export async function giveUpUnawaited(store: Store, isNeeded: () => boolean): Promise<void> {
  while (store.lockWaitMs() > 0 && !isNeeded()) {
    if (store.lockWaitMs() > LOCKED_MS) await store.endLockWaits();
    await sleep(LOOK_MS);
  }
}
