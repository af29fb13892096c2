import { setTimeout as sleep } from "node:timers/promises";
import { byteSize, type ImportProgress, type ImportResult, percent, plural, UserError } from "@context-lab/core";
import { type FileOnDisk, filesAt, type ImportContext, importFiles, kindOfLog } from "@context-lab/ingest";
import { importContextOf, type Runtime, recover } from "@context-lab/runtime";
import { type SharedOptions, withRuntime } from "../options.ts";
import { print, progressTeller, say } from "../output.ts";

export interface ImportOptions extends SharedOptions {
  watch?: boolean;
}

const POLL_MS = 500;

function importTeller(): (progress: ImportProgress) => void {
  const tell = progressTeller();
  return ({ name, done, total }) => tell(`${name}: ${percent(done / total, 0)} of ${byteSize(total)}`);
}

function lineOf({ id, title, turns }: ImportResult["conversations"][number]): string {
  return `${id}  ${title}  (${plural(turns, "turn")})`;
}

/** Imports the logs at these paths whenever they change, new ones too, until it is stopped. */
async function follow(runtime: Runtime, paths: string[], stop: AbortSignal): Promise<ImportResult> {
  const versions = new Map<string, string>();
  const conversations = new Map<string, ImportResult["conversations"][number]>();
  const warnings = new Set<string>();
  const warn = (warning: string): void => {
    if (!warnings.has(warning)) say(`Warning: ${warning}`);
    warnings.add(warning);
  };
  const pass = async (): Promise<void> => {
    const changed: FileOnDisk[] = [];
    for await (const file of filesAt(paths)) {
      if (versions.get(file.name) === file.version) continue;
      if (await kindOfLog(file).catch(() => undefined)) changed.push({ ...file, optional: true });
      else if (!file.optional && file.size > 0)
        warn(`${file.name} is no agent's log so far, and only those are followed.`);
      versions.set(file.name, file.version);
    }
    if (changed.length === 0) return;
    const context: ImportContext = {
      ...importContextOf(runtime),
      follows: true,
      onProgress: importTeller(),
      cancel: stop,
    };
    const result = await importFiles(changed, context);
    for (const each of result.conversations) {
      if (conversations.get(each.id)?.turns !== each.turns) say(lineOf(each));
      conversations.set(each.id, each);
    }
    for (const warning of result.warnings) warn(warning);
  };

  for (let isFirst = true; !stop.aborted; isFirst = false) {
    await pass().catch((error: unknown) => {
      if (stop.aborted) return;
      // A file may go away while its folder is being read.
      if (isFirst || !(error instanceof UserError) || error.code !== "invalid-input") throw error;
      warn(error.message);
    });
    if (isFirst) say("Following. Ctrl+C stops.");
    await sleep(POLL_MS, undefined, { signal: stop }).catch(() => undefined);
  }
  return { conversations: [...conversations.values()], warnings: [...warnings] };
}

export async function importPaths(paths: string[], options: ImportOptions): Promise<void> {
  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"])
    process.once(signal, () =>
      stop.abort(new UserError("invalid-input", "The import was cancelled. Logs that were already whole are kept.")),
    );
  const result = await withRuntime(options, async (runtime) => {
    await recover(runtime);
    if (options.watch) return follow(runtime, paths, stop.signal);
    return importFiles(filesAt(paths), {
      ...importContextOf(runtime),
      onProgress: importTeller(),
      cancel: stop.signal,
    });
  });
  if (!options.json && !options.watch) for (const warning of result.warnings) say(`Warning: ${warning}`);
  print(
    options,
    result,
    result.conversations.length > 0 ? result.conversations.map(lineOf) : ["Nothing was imported."],
  );
}
