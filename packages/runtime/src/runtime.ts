import { type Conversation, excerpt, UserError } from "@context-lab/core";
import { FIXTURE_MODEL, fixtureModel, type Model } from "@context-lab/fixture";
import type { Store } from "@context-lab/store";
import type { Sandbox } from "@context-lab/workspace";
import { type Agent, DEFAULT_AGENT } from "./agent.ts";
import { type Clock, systemClock } from "./clock.ts";
import { TokenMeter } from "./token-meter.ts";
import { tokenize } from "./tokenizer.ts";

/** Everything that a turn depends on. A lab or a test replaces a part by spreading. */
export interface Runtime {
  store: Store;
  meter: TokenMeter;
  models: ReadonlyMap<string, Model>;
  sandbox: Sandbox;
  clock: Clock;
  agent: Agent;
}

/** The title of a conversation until its first prompt gives it one. */
export const UNTITLED = "New conversation";

export function createRuntime(store: Store, sandbox: Sandbox): Runtime {
  const meter = new TokenMeter(store, tokenize);
  const fixture = fixtureModel((texts) => meter.tally(null).count(texts));
  return {
    store,
    meter,
    models: new Map([[FIXTURE_MODEL, fixture]]),
    sandbox,
    clock: systemClock(),
    agent: DEFAULT_AGENT,
  };
}

export function findModel({ models }: Runtime, name: string = FIXTURE_MODEL): { name: string; call: Model } {
  const call = models.get(name);
  if (call) return { name, call };
  throw new UserError(
    "invalid-input",
    `The model "${excerpt(name, 60)}" is not available. Use ${[...models.keys()].join(" or ")}.`,
  );
}

export function createConversation({ store, clock }: Runtime, title: string = UNTITLED): Promise<Conversation> {
  return store.create(
    async (add) => (await add({ title, origin: "lab", createdAt: clock.now().toISOString() })).conversation,
  );
}

/** Closes the turns whose process is gone, and counts their tokens. */
export async function recover({ store, meter }: Runtime): Promise<void> {
  for (const conversation of new Set(await store.recover())) await meter.keep(conversation);
}
