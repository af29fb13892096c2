import { hash, randomBytes, randomUUID } from "node:crypto";
import { existsSync, readdirSync, rmdirSync, rmSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { splitQuery, systemCode } from "@context-lab/core";
import { databaseAddress } from "../postgres/address.ts";
import { LEASE_EXPIRY_MS } from "../work/leases.ts";
import { hasEnded, type Owner } from "../work/owner.ts";

// A store's spool has a folder for each relay, and in it a file for each call: MACHINE-PID-START-RANDOM/TIME-NUMBER-ID.
// Beside those lie the relay's spares (see spares.ts).

/** A relay that stops leaves this empty file in its folder, since its process may live on. */
export const CLOSED_FILE = "closed";

const RELAY_NAME = /^([0-9a-f]{12})-(\d+)-(\d*)-[0-9a-f]{12}$/;
const CALL_NAME = /^(\d+)-\d+-(r_[0-9a-f]+)$/;
const SPARE_NAME = /^spare-[0-9a-f-]{36}$/;

export interface CallFile {
  id: string;
  /** Names sort in the order in which the calls came. */
  name: string;
  /** By the relay's clock, in milliseconds. */
  madeAt: number;
  path: string;
  relay: string;
  /** Nothing more will be appended, since its relay has ended. */
  isLeft: boolean;
}

export interface RelayFolder {
  name: string;
  path: string;
  hasEnded: boolean;
  calls: CallFile[];
  /** Their paths. */
  spares: string[];
}

/** One data folder may serve its own SQLite store and several shared ones. */
export function spoolFolder(dataFolder: string, databaseUrl?: string): string {
  if (!databaseUrl) return join(dataFolder, "spool", "sqlite");
  // The query can name the server too. The rest of it, like the password, may change while the store stays the same.
  const query = new URLSearchParams(splitQuery(databaseUrl.trim())[1]);
  const address = JSON.stringify([databaseAddress(databaseUrl).name, query.get("host"), query.get("port")]);
  return join(dataFolder, "spool", `postgres-${hash("sha256", address).slice(0, 12)}`);
}

function machineOf({ machine }: Owner): string {
  return hash("sha256", machine).slice(0, 12);
}

export function newRelayName(owner: Owner): string {
  return [machineOf(owner), owner.pid, owner.started ?? "", randomBytes(6).toString("hex")].join("-");
}

export function callName(time: number, number: number, id: string): string {
  return [String(time).padStart(14, "0"), String(number).padStart(10, "0"), id].join("-");
}

export function newSpareName(): string {
  return `spare-${randomUUID()}`;
}

/** Null when the file or folder has gone, as any in a spool may at any moment. */
export function unlessGone<T>(work: () => T): T | null {
  try {
    return work();
  } catch (error) {
    if (["ENOENT", "ENOTDIR"].includes(systemCode(error))) return null;
    throw error;
  }
}

/** Makes the creation and removal of a folder's files outlast a loss of power. Windows has no such call. */
export async function syncFolder(path: string): Promise<void> {
  if (process.platform === "win32") return;
  const folder = await open(path, "r");
  await folder.sync().finally(() => folder.close());
}

function readRelay(spool: string, name: string, self: Owner, now: number): RelayFolder | null {
  const [, machine, pid, started] = RELAY_NAME.exec(name) ?? [];
  if (machine === undefined) return null;
  const path = join(spool, name);
  // The process of another container, or of the time before a reboot, cannot be looked up. A relay touches its folder instead.
  const isGone =
    machine === machineOf(self)
      ? hasEnded({ machine: self.machine, pid: Number(pid), started: started || null })
      : now - statSync(path).mtimeMs > LEASE_EXPIRY_MS;
  // This is known before any file is read, so that no call is taken for cut off that ended in between.
  const isLeft = isGone || existsSync(join(path, CLOSED_FILE));
  const files = readdirSync(path);
  const spares = files.filter((file) => SPARE_NAME.test(file)).map((file) => join(path, file));
  const calls = files.flatMap((file) => {
    const [, time, id] = CALL_NAME.exec(file) ?? [];
    return id ? [{ id, name: file, madeAt: Number(time), path: join(path, file), relay: name, isLeft }] : [];
  });
  return { name, path, hasEnded: isLeft, calls, spares };
}

export function listRelays(spool: string, self: Owner, now: number): RelayFolder[] {
  const names = unlessGone(() => readdirSync(spool)) ?? [];
  return names.flatMap((name) => unlessGone(() => readRelay(spool, name, self, now)) ?? []);
}

export function callsInOrder(relays: readonly RelayFolder[]): CallFile[] {
  return relays.flatMap(({ calls }) => calls).sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** A folder that still holds anything stays. */
export function removeRelay({ path }: RelayFolder): void {
  if (unlessGone(() => readdirSync(path))?.some((name) => name !== CLOSED_FILE)) return;
  rmSync(join(path, CLOSED_FILE), { force: true });
  unlessGone(() => rmdirSync(path));
}
