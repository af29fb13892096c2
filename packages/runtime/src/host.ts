import { homedir } from "node:os";
import { join } from "node:path";
import type { LogPlaces } from "@context-lab/ingest";
import {
  type AllowedHosts,
  type Corpus,
  createReader,
  createSandbox,
  loadCorpus,
  type Mounts,
  type Reader,
  type Sandbox,
} from "@context-lab/workspace";
import type { Environment } from "./providers/upstreams.ts";

/** Where things are on this machine, and what the user has allowed. */
export interface HostSetup {
  /** Holds the built worker files. */
  distFolder: string;
  fixturesFolder: string;
  dataFolder: string;
  mounts?: Mounts;
  allowedHosts?: AllowedHosts;
  /** Has the upstreams' keys, and may say where agent programs keep their logs. */
  environment?: Environment;
}

/** What tools can reach outside their conversation. */
export interface Host {
  sandbox: Sandbox;
  reader: Reader;
  corpus(): Promise<Corpus>;
  mounts: Mounts;
  allowedHosts: AllowedHosts;
  scratchFolder: string;
  logPlaces: LogPlaces;
  distFolder: string;
}

export function createHost({
  distFolder,
  fixturesFolder,
  dataFolder,
  mounts = new Map(),
  allowedHosts = [],
  environment = {},
}: HostSetup): Host {
  let corpus: Promise<Corpus> | undefined;
  return {
    sandbox: createSandbox(join(distFolder, "sandbox-worker.js")),
    reader: createReader(join(distFolder, "reader-worker.js")),
    corpus() {
      corpus ??= loadCorpus(join(fixturesFolder, "web"));
      return corpus;
    },
    mounts,
    allowedHosts,
    distFolder,
    logPlaces: { environment, home: environment.HOME || homedir() },
    scratchFolder: join(dataFolder, "scratch"),
  };
}
