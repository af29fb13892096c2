import { setTimeout as sleep } from "node:timers/promises";
import { type FoundLog, type ImportResult, type LogChoice, matchesLog } from "@context-lab/api";
import { excerpt, messageOf, UserError } from "@context-lab/core";
import {
  type FollowedLogs,
  filesAt,
  IMPORTED_BEFORE,
  type ImportFile,
  KeptReaders,
  kindOfLog,
  sessionsIn,
} from "@context-lab/import";
import { type ImportWatch, runImport } from "./imports.ts";
import type { Imported, LogWatch } from "./log-watch.ts";
import type { ContextLab } from "./open.ts";

const POLL_MS = 500;
/** Where there are many logs, looking for changes takes no more than a tenth of the time. */
const REST_PER_LOOK = 9;

/** Gives the logs that have changed, each with its sub-agents. `isNew` says so once for each version of a file. */
type Look = (
  isNew: (file: { name: string; version: string }) => boolean,
  warn: (warning: string) => void,
) => Promise<ImportFile[][]>;

export async function listLogs({ logFinder, store }: ContextLab, filter: string = ""): Promise<FoundLog[]> {
  const found = (await logFinder.find()).filter(({ row }) => matchesLog(row, filter));
  const imported = await store.readTransaction((tx) => tx.logOpenings());
  return found.map(({ row, opening }) => ({ ...row, conversation: imported.get(opening) ?? null }));
}

/** Only a listed log can be named, so a caller can read nothing else on the machine. */
export async function importListedLog(lab: ContextLab, path: string, watch: ImportWatch): Promise<ImportResult> {
  const family = (await lab.logFinder.find()).find(({ row }) => row.path === path);
  if (!family)
    throw new UserError("not-found", `${excerpt(path, 200)} is not among the logs that \`context-lab logs\` lists.`);
  return runImport(
    lab,
    family.files.map((file, at) => ({ ...file, optional: at > 0 })),
    watch,
  );
}

/** Imports what `look` gives, and with `follows` again and again. Only a fault of the store, or `cancel`, stops it. */
async function importChanges(
  lab: ContextLab,
  look: Look,
  follows: FollowedLogs | undefined,
  watch: LogWatch,
): Promise<ImportResult> {
  const { cancel } = watch;
  const versions = new Map<string, string>();
  const conversations = new Map<string, Imported>();
  const warnings = new Set<string>();
  const isNew: Parameters<Look>[0] = ({ name, version }) =>
    versions.get(name) !== version && Boolean(versions.set(name, version));
  const warn = (warning: string, isFailure: boolean = false): void => {
    if (warnings.has(warning) || warning.endsWith(IMPORTED_BEFORE)) return;
    watch.onWarning(warning, isFailure);
    warnings.add(warning);
  };
  const importOne = async (file: ImportFile): Promise<void> => {
    try {
      const onProgress = watch.newProgress?.() ?? (() => undefined);
      const result = await runImport(lab, [{ ...file, optional: false }], { cancel, onProgress, follows });
      for (const each of result.conversations) {
        if (conversations.get(each.id)?.turns !== each.turns) watch.onGrowth(each);
        conversations.set(each.id, each);
      }
      for (const warning of result.warnings) warn(warning);
    } catch (error) {
      if (cancel.aborted) return;
      if (error instanceof UserError && error.code.startsWith("store-")) throw error;
      if (!(error instanceof UserError)) lab.report(error);
      warn(
        error instanceof UserError ? error.message : `${file.name} could not be imported: ${messageOf(error)}`,
        true,
      );
    }
  };

  for (let isFirst = true; !cancel.aborted; isFirst = false) {
    const began = performance.now();
    const logs = await look(isNew, warn).catch((error: unknown) => {
      // A file may go away while its folder is being read.
      if (isFirst || !(error instanceof UserError) || error.code !== "invalid-input") throw error;
      warn(error.message);
      return [];
    });
    const rest = isFirst ? POLL_MS : Math.max(POLL_MS, (performance.now() - began) * REST_PER_LOOK);
    if (isFirst) watch.onCount(0, logs.length);
    for (const [at, files] of logs.entries()) {
      for (const file of files) if (!cancel.aborted) await importOne(file);
      if (isFirst && !cancel.aborted) watch.onCount(at + 1, logs.length);
    }
    if (!follows || cancel.aborted) break;
    if (isFirst) watch.onFollowing();
    await sleep(rest, undefined, { signal: cancel }).catch(() => undefined);
  }
  return { conversations: [...conversations.values()], warnings: [...warnings] };
}

/** Imports every listed log that matches, the newest first. */
export function importAllLogs(lab: ContextLab, { filter, follow }: LogChoice, watch: LogWatch): Promise<ImportResult> {
  const look: Look = async (isNew) =>
    (await lab.logFinder.find())
      .filter(({ row }) => matchesLog(row, filter))
      .map(({ files }) => files.filter(isNew))
      .filter((files) => files.length > 0);
  return importChanges(lab, look, follow ? new KeptReaders() : undefined, watch);
}

/** Imports the logs at these paths whenever they change, new ones too, until it is cancelled. */
export function followLogs(lab: ContextLab, paths: string[], watch: LogWatch): Promise<ImportResult> {
  const followed: FollowedLogs = new KeptReaders();
  const look: Look = async (isNew, warn) => {
    // Nothing counts as seen until the whole of the folders has been read, which may fail.
    const files = [];
    for await (const file of filesAt(paths)) files.push(file);
    const changed: ImportFile[] = [];
    for (const file of files.filter(isNew)) {
      if (followed.has(file.name)) {
        changed.push(file);
        continue;
      }
      const sessions = await sessionsIn(file).catch((error: unknown) => {
        warn(messageOf(error));
        return [];
      });
      if (sessions) changed.push(...sessions.filter(isNew));
      else if (file.log || (await kindOfLog(file).catch(() => undefined))) changed.push(file);
      else if (!file.optional && file.size > 0)
        warn(`${file.name} is no agent's log so far, and only those are followed.`);
    }
    return changed.map((file) => [file]);
  };
  return importChanges(lab, look, followed, watch);
}
