import { UserError } from "@context-lab/core";
import {
  type ContextLab,
  type OpenOptions,
  openServing,
  parseAllowedHosts,
  parseMounts,
  parseUpstreams,
  type StoreOptions,
  withOpen,
  withOwnCommands,
} from "@context-lab/sdk";
import { SETUP } from "./setup.ts";

export const DEFAULT_PORT = 4747;

/** The options that every command takes, and those by which some let tools and models reach out. */
export interface SharedOptions extends StoreOptions {
  json?: boolean;
  mount?: string[];
  allowHost?: string[];
  upstream?: string[];
}

export function openOptions({
  data,
  databaseUrl,
  mount = [],
  allowHost = [],
  upstream = [],
}: SharedOptions): OpenOptions {
  const reach = {
    mounts: parseMounts(mount),
    allowedHosts: parseAllowedHosts(allowHost),
    upstreams: parseUpstreams(upstream),
  };
  return { ...SETUP, ...reach, data, databaseUrl };
}

export function withLab<T>(
  options: SharedOptions & Pick<OpenOptions, "recovers">,
  work: (lab: ContextLab) => Promise<T>,
): Promise<T> {
  const opening = { ...openOptions(options), recovers: options.recovers };
  return withOpen(opening, work).catch((error: unknown) => {
    if (error instanceof UserError) error.message = withOwnCommands(error.message, opening);
    throw error;
  });
}

/** For a command that stays up, and so does its heavy work on other threads. */
export async function withServingLab<T>(
  options: SharedOptions & Pick<OpenOptions, "recovers">,
  work: (lab: ContextLab) => Promise<T>,
): Promise<T> {
  const lab = await openServing({ ...openOptions(options), recovers: options.recovers });
  try {
    return await work(lab);
  } finally {
    await lab.close();
  }
}

/** For a command that reads conversations: every call that has been recorded is in one first. */
export function withSettledLab<T>(options: SharedOptions, work: (lab: ContextLab) => Promise<T>): Promise<T> {
  return withLab(options, (lab) => lab.stitcher.catchUp().then(() => work(lab)));
}
