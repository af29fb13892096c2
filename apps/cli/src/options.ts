import { resolve } from "node:path";
import { createRuntime, parseUpstreams, type Runtime, recover } from "@context-lab/runtime";
import { openStore } from "@context-lab/store";
import { parseAllowedHosts, parseMounts } from "@context-lab/workspace";
import envPaths from "env-paths";
import { DIST_FOLDER, FIXTURES_FOLDER } from "./installation.ts";
import { report } from "./output.ts";

/** The options that every command takes. */
export interface SharedOptions {
  data?: string;
  json?: boolean;
}

/** What `serve` lets tools and models reach. */
export interface AccessOptions {
  mount?: string[];
  allowHost?: string[];
  upstream?: string[];
}

export function dataFolder({ data }: SharedOptions): string {
  return resolve(data || envPaths("context-lab", { suffix: "" }).data);
}

export async function withRuntime<T>(
  options: SharedOptions & AccessOptions,
  work: (runtime: Runtime) => Promise<T>,
): Promise<T> {
  const setup = {
    distFolder: DIST_FOLDER,
    fixturesFolder: FIXTURES_FOLDER,
    dataFolder: dataFolder(options),
    mounts: parseMounts(options.mount ?? []),
    allowedHosts: parseAllowedHosts(options.allowHost ?? []),
    upstreams: parseUpstreams(options.upstream ?? []),
    environment: process.env,
    report,
  };
  const store = await openStore(setup.dataFolder);
  try {
    return await work(createRuntime(store, setup));
  } finally {
    await store.close();
  }
}

/** For a command that reads conversations: it first finishes what a process that has ended left undone. */
export function withSettledRuntime<T>(
  options: SharedOptions & AccessOptions,
  work: (runtime: Runtime) => Promise<T>,
): Promise<T> {
  return withRuntime(options, async (runtime) => {
    await recover(runtime);
    await runtime.stitcher.catchUp();
    return work(runtime);
  });
}
