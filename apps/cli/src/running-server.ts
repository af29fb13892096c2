import { once } from "node:events";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { tryJson } from "@context-lab/core";
import type { Runtime } from "@context-lab/runtime";
import { type Access, type RunningServer, startServer } from "@context-lab/server";
import { explainDiskFault, hasEnded, thisProcess } from "@context-lab/store";
import { z } from "zod";
import { CONSOLE_FOLDER, LABS_FOLDER, VERSION } from "./installation.ts";
import { dataFolder, type SharedOptions, storeName } from "./options.ts";
import { reporterFor } from "./outage.ts";
import { report, say } from "./output.ts";

export const DEFAULT_PORT = 4747;
const NOTICE_FILE = "server.json";
const NOTICE_VARIABLE = "CONTEXT_LAB_RECORDING";
const HEALTH_MS = 3_000;

const Notice = z.object({
  store: z.string().optional(),
  url: z.string(),
  owner: z.object({ machine: z.string(), pid: z.int(), started: z.string().nullable() }),
});

export function listen(runtime: Runtime, port: number, access: Access = {}): Promise<RunningServer> {
  const report = reporterFor(runtime.store);
  return startServer(
    { runtime, version: VERSION, labsFolder: LABS_FOLDER, consoleFolder: CONSOLE_FOLDER, report, tell: say, access },
    port,
  );
}

/** Leaves word in a data folder of the server that has it open. Returns the function that takes it back. */
export async function announce(options: SharedOptions, url: string): Promise<() => Promise<void>> {
  const file = join(dataFolder(options), NOTICE_FILE);
  const notice = JSON.stringify({ url, store: storeName(options), owner: thisProcess() });
  const failed = (error: unknown): void => report(explainDiskFault(error));
  await mkdir(dataFolder(options), { recursive: true, mode: 0o700 })
    .then(() => writeFile(file, notice, { mode: 0o600 }))
    .catch(failed);
  return async () => {
    if ((await readFile(file, "utf8").catch(() => "")) === notice) await rm(file, { force: true }).catch(failed);
  };
}

/** A server that ends with one program is made known to that program alone, so that no other comes to depend on it. */
export function noticeForChildren(options: SharedOptions, url: string): Record<string, string> {
  return { [NOTICE_VARIABLE]: JSON.stringify({ store: storeName(options), url }) };
}

async function answersAt(url: string): Promise<boolean> {
  const health = fetch(`${url}/api/health`, { signal: AbortSignal.timeout(HEALTH_MS), redirect: "error" }).then(
    (response) => response.json(),
  );
  return z.object({ ok: z.literal(true), version: z.string() }).safeParse(await health.catch(() => null)).success;
}

async function announcedIn(options: SharedOptions): Promise<string | undefined> {
  const notice = Notice.safeParse(
    tryJson(await readFile(join(dataFolder(options), NOTICE_FILE), "utf8").catch(() => "")),
  ).data;
  return notice?.store === storeName(options) &&
    notice.owner.machine === thisProcess().machine &&
    !hasEnded(notice.owner)
    ? notice.url
    : undefined;
}

/** The address of the server that has this store open, if one has. With `port`, only one on that port counts. */
export async function findServer(options: SharedOptions, port: number | undefined): Promise<string | null> {
  const Inherited = z.object({ store: z.literal(storeName(options)), url: z.string() });
  const inherited = Inherited.safeParse(tryJson(process.env[NOTICE_VARIABLE] ?? "")).data?.url;
  for (const url of [inherited, await announcedIn(options)])
    if (url && (!port || url.endsWith(`:${port}`)) && (await answersAt(url))) return url;
  return null;
}

export function untilStopped(): Promise<unknown> {
  return Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
}
