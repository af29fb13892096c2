import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "@context-lab/core";
import type { Store } from "@context-lab/store";
import { report, say } from "./output.ts";

const LOOK_MS = 1_000;
const CLOSING_MS = 5_000;

const away = new WeakSet<Store>();

async function waitFor(store: Store): Promise<void> {
  const answers = (): Promise<unknown> => store.changesSince(null).catch(() => null);
  if (await answers()) return;
  while (!(await answers())) await sleep(LOOK_MS, undefined, { ref: false });
  say("The database answers again.");
}

/** As `report`, but a shared store's outage is told once, however much work runs into it, and so is its end. */
export function reporterFor(store: Store): (error: unknown) => void {
  return (error) => {
    if (!store.jobs || !(error instanceof UserError && error.code === "store-unavailable")) return report(error);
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
