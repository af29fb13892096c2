import { join } from "node:path";
import { type Conversation, excerpt, UserError } from "@context-lab/core";
import { FIXTURE_MODEL, fixtureModel, type Model } from "@context-lab/fixture";
import type { Store } from "@context-lab/store";
import type { Library } from "./agent.ts";
import { type Clock, systemClock } from "./clock.ts";
import { createHost, type Host, type HostSetup } from "./host.ts";
import { sweepScratch } from "./scratch.ts";
import { TokenMeter } from "./token-meter.ts";
import { tokenize } from "./tokenizer.ts";
import { TOOLS } from "./tools/catalog.ts";
import type { Tool } from "./tools/tool.ts";

/** Everything that a turn depends on. A lab or a test replaces a part by spreading. */
export interface Runtime {
  store: Store;
  meter: TokenMeter;
  models: ReadonlyMap<string, Model>;
  tools: readonly Tool[];
  host: Host;
  library: Library;
  clock: Clock;
}

/** The title of a conversation until its first prompt gives it one. */
export const UNTITLED = "New conversation";

function offlineModels(meter: TokenMeter): Runtime["models"] {
  return new Map([[FIXTURE_MODEL, fixtureModel((texts) => meter.tally(null).count(texts))]]);
}

export function createRuntime(store: Store, setup: HostSetup): Runtime {
  const meter = new TokenMeter(store, tokenize);
  const library: Library = {
    defaultAgentFile: join(setup.fixturesFolder, "agents", "default.yaml"),
    skillFolders: [join(setup.dataFolder, "skills"), join(setup.fixturesFolder, "skills")],
    withSaved: true,
  };
  return {
    store,
    meter,
    models: offlineModels(meter),
    tools: TOOLS,
    host: createHost(setup),
    library,
    clock: systemClock(),
  };
}

/** The same store, but a cold cache and none of the user's agents, skills, mounts or hosts. Labs run on this. */
export function pristine(runtime: Runtime): Runtime {
  const { meter, host, library } = runtime;
  return {
    ...runtime,
    models: offlineModels(meter),
    host: { ...host, mounts: new Map(), allowedHosts: [] },
    library: { ...library, skillFolders: library.skillFolders.slice(-1), withSaved: false },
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

/** Closes the turns whose process is gone, counts their tokens, and deletes their workspaces. */
export async function recover({ store, meter, host }: Runtime): Promise<void> {
  await sweepScratch(host.scratchFolder);
  for (const conversation of new Set(await store.recover())) await meter.keep(conversation);
}
