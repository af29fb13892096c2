import type { ImportResult } from "@context-lab/api";
import { type ImportContext, type ImportFile, importFiles } from "@context-lab/import";
import type { ContextLab } from "./open.ts";

export type ImportWatch = Required<Pick<ImportContext, "onProgress" | "cancel">>;

export function runImport(
  { store, clock, meter }: ContextLab,
  files: Iterable<ImportFile> | AsyncIterable<ImportFile>,
  how: Pick<ImportContext, "onProgress" | "cancel" | "follows" | "lookupKey"> = {},
): Promise<ImportResult> {
  return importFiles(files, { ...how, store, now: clock.now(), newTally: () => meter.tally(null) });
}
