import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { UserError } from "@context-lab/core";
import { createRuntime, parseUpstreams, type Runtime, recover } from "@context-lab/runtime";
import { databaseAddress, isPostgresUrl, openStore, type StorePlace } from "@context-lab/store";
import { parseAllowedHosts, parseMounts } from "@context-lab/workspace";
import envPaths from "env-paths";
import { DIST_FOLDER, FIXTURES_FOLDER } from "./installation.ts";
import { reporterFor } from "./outage.ts";

/** The options that every command takes. */
export interface SharedOptions {
  data?: string;
  databaseUrl?: string;
  json?: boolean;
}

/** What `serve` lets tools and models reach. */
export interface AccessOptions {
  mount?: string[];
  allowHost?: string[];
  upstream?: string[];
}

export function dataFolder({ data }: SharedOptions): string {
  if (data && isPostgresUrl(data))
    throw new UserError("invalid-input", "--data takes a folder. Give a database's URL with --database-url.");
  return resolve(data || envPaths("context-lab", { suffix: "" }).data);
}

/** With PostgreSQL, the data folder holds only scratch files and skills. */
export function storePlace(options: SharedOptions): StorePlace {
  return options.databaseUrl ? { url: options.databaseUrl } : dataFolder(options);
}

/** It never holds a password. */
export function nameOfPlace(place: StorePlace): string {
  return typeof place === "string" ? place : databaseAddress(place.url).name;
}

export function storeName(options: SharedOptions): string {
  return nameOfPlace(storePlace(options));
}

export function refuseMissingStore(options: SharedOptions, verb: string): void {
  const place = storePlace(options);
  if (typeof place === "string" && !existsSync(place))
    throw new UserError("not-found", `There is no store to ${verb}: ${place} does not exist. Check --data.`);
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
  };
  const store = await openStore(storePlace(options));
  try {
    return await work(createRuntime(store, { ...setup, report: reporterFor(store) }));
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
