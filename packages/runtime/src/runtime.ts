import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Conversation } from "@context-lab/core";
import { fixtureModel, type Model } from "@context-lab/fixture";
import { decodeContent, type ImportContext, Stitcher } from "@context-lab/ingest";
import { type Diagnoser, keptDiagnoses } from "@context-lab/inspect";
import type { Store } from "@context-lab/store";
import type { Library } from "./agent.ts";
import { Arrivals } from "./arrivals.ts";
import { type Clock, systemClock } from "./clock.ts";
import { readPrices } from "./diagnosis/prices.ts";
import { createHost, type Host, type HostSetup } from "./host.ts";
import { PATIENCE, type Patience } from "./providers/retry.ts";
import { type Upstream, Upstreams } from "./providers/upstreams.ts";
import { keptRecollections, type Recollections } from "./recollections.ts";
import { sweepScratch } from "./scratch.ts";
import { TokenMeter } from "./token-meter.ts";
import { tokenize } from "./tokenizer.ts";
import { TOOLS } from "./tools/catalog.ts";
import type { Tool } from "./tools/tool.ts";

/** Everything that a turn depends on. A lab or a test replaces a part by spreading. */
export interface Runtime extends Diagnoser {
  store: Store;
  meter: TokenMeter;
  fixture: Model;
  upstreams: Upstreams;
  patience: Patience;
  arrivals: Arrivals;
  stitcher: Stitcher;

  recollections: Recollections;
  tools: readonly Tool[];
  host: Host;
  library: Library;
  clock: Clock;
}

/** The title of a conversation until its first prompt gives it one. */
export const UNTITLED = "New conversation";

function coldFixture(meter: TokenMeter): Model {
  return fixtureModel((texts) => meter.tally(null).count(texts));
}

export interface RuntimeSetup extends HostSetup {
  upstreams?: readonly Upstream[];
  /** Takes the faults that no caller is waiting for. */
  report(error: unknown): void;
}

export function createRuntime(store: Store, setup: RuntimeSetup): Runtime {
  const meter = new TokenMeter(store, tokenize);
  const library: Library = {
    defaultAgentFile: join(setup.fixturesFolder, "agents", "default.yaml"),
    skillFolders: [join(setup.dataFolder, "skills"), join(setup.fixturesFolder, "skills")],
    priceFile: join(setup.fixturesFolder, "prices.yaml"),
    specFolder: join(setup.fixturesFolder, "experiments"),
    withSaved: true,
  };
  return {
    store,
    meter,
    fixture: coldFixture(meter),
    upstreams: new Upstreams(setup.upstreams ?? [], setup.environment ?? {}),
    patience: PATIENCE,
    arrivals: new Arrivals(),
    diagnoses: keptDiagnoses(store, setImmediate),
    decode: decodeContent,
    prices: () => readPrices({ store, library }),
    recollections: keptRecollections(),
    stitcher: new Stitcher({ store, newTally: () => meter.tally(null), report: setup.report }),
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
    fixture: coldFixture(meter),
    host: { ...host, mounts: new Map(), allowedHosts: [] },
    library: { ...library, skillFolders: library.skillFolders.slice(-1), withSaved: false },
  };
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

export function importContextOf({ store, clock, meter }: Runtime): ImportContext {
  return { store, now: clock.now(), newTally: () => meter.tally(null) };
}
