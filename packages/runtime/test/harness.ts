import { openStore } from "@context-lab/store";
import { expect, onTestFinished } from "vitest";
import { inRepository, scratchFolder } from "../../core/test/scratch.ts";
import { createConversation, createRuntime, frozenClock, runTurn } from "../src/index.ts";

export const NOW = new Date("2026-03-02T14:00:00Z");

/** A runtime on real SQLite, or on PostgreSQL at `url`, and the real sandbox, with a frozen clock. It is closed when the running test ends. */
export async function openRuntime(folder = scratchFolder(), { url = undefined, ...access } = {}) {
  const store = await openStore(url ? { url } : folder);
  const reported = [];
  onTestFinished(async () => {
    await store.close();
    expect(reported).toEqual([]);
  });
  const runtime = createRuntime(store, {
    distFolder: inRepository("dist"),
    fixturesFolder: inRepository("fixtures"),
    dataFolder: folder,
    report: (error) => reported.push(error),
    ...access,
  });
  return { ...runtime, clock: frozenClock(NOW, "UTC"), folder, url };
}

/** A new conversation in which each prompt has had its turn. */
export async function converse(runtime, ...prompts) {
  const { id } = await createConversation(runtime);
  const turns = [];
  for (const text of prompts) turns.push(await runTurn(runtime, id, { text }));
  return { id, turns };
}

/** Stands `model` in for the fixture, which it is given as its third argument. */
export function withModel(runtime, model) {
  return { ...runtime, fixture: (format, body) => model(format, body, runtime.fixture) };
}

/** A runtime whose model does not answer until `release` is called. `reached` resolves once it has been asked. */
export function withHeldModel(runtime) {
  const signal = () => {
    const made = { promise: undefined, resolve: undefined };
    made.promise = new Promise((resolve) => Object.assign(made, { resolve }));
    return made;
  };
  const [asked, released] = [signal(), signal()];
  const held = withModel(runtime, async (format, body, fixture) => {
    asked.resolve();
    await released.promise;
    return fixture(format, body);
  });
  return { runtime: held, reached: asked.promise, release: released.resolve };
}

export async function eventsOf({ store }, id) {
  return (await store.listEvents(id)).items;
}
