import { setTimeout as sleep } from "node:timers/promises";
import { explainDiskFault, isStoreFault, type Store } from "@context-lab/store";
import { report, say } from "./output.ts";

const LOOK_MS = 1_000;
const CLOSING_MS = 5_000;
const REPEAT_MS = 60_000;

const away = new WeakSet<Store>();
/** The faults that were told a short while ago. */
const told = new Set<string>();

function tellSeldom(message: string): void {
  if (told.has(message)) return;
  told.add(message);
  setTimeout(() => told.delete(message), REPEAT_MS).unref();
  say(message);
}

async function waitFor(store: Store): Promise<void> {
  const answers = (): Promise<unknown> => store.changesSince(null).catch(() => null);
  if (await answers()) return;
  while (!(await answers())) await sleep(LOOK_MS, undefined, { ref: false });
  say("The database answers again.");
}

/**
 * As `report`, but however much work runs into a fault of the store, it is told once a minute. A shared store's outage is
 * told once, and so is its end.
 */
export function reporterFor(store: Store): (error: unknown) => void {
  return (thrown) => {
    const error = explainDiskFault(thrown);
    if (!isStoreFault(error)) return report(error);
    if (!store.jobs || error.code === "store-damaged") return tellSeldom(error.message);
    if (away.has(store)) return;
    away.add(store);
    say(error.message);
    void waitFor(store).finally(() => away.delete(store));
  };
}

/** A process that is closing does not wait long for a shared store. What it leaves undone, any other recovers. */
export function limitClosing(store: Store): void {
  if (!store.jobs) return;
  setTimeout(() => {
    say("The database did not answer in time, so this process stops without it.");
    process.exit(0);
  }, CLOSING_MS).unref();
}
