import { createWriteStream } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import {
  byteSize,
  excerpt,
  type ImportProgress,
  type ImportResult,
  LIMITS,
  pageOf,
  UserError,
} from "@context-lab/core";
import { fileAt, filesAt, findLogFiles, type ImportFile, importFiles } from "@context-lab/ingest";
import { importContextOf, newScratch, type Runtime } from "@context-lab/runtime";
import type { Handlers } from "./routing.ts";

/** An upload goes to disk as it arrives, since a log may be larger than memory. Returns its size. */
async function spool(request: Request, path: string): Promise<number> {
  const refusal = new UserError(
    "too-large",
    `The request body is larger than this route's limit of ${byteSize(LIMITS.logBytes)}.`,
  );
  if (Number(request.headers.get("content-length")) > LIMITS.logBytes) throw refusal;
  let size = 0;
  async function* chunks(): AsyncGenerator<Uint8Array> {
    const reader = request.body?.getReader();
    for (let read = await reader?.read(); read?.value; read = await reader?.read()) {
      size += read.value.length;
      if (size > LIMITS.logBytes) throw refusal;
      yield read.value;
    }
  }
  await pipeline(chunks(), createWriteStream(path, { mode: 0o600 }));
  return size;
}

export function importHandlers(
  runtime: Runtime,
): Pick<Handlers, "importFile" | "listImports" | "listLogs" | "importLog"> {
  const underWay = new Map<Request, ImportProgress>();
  const run = async (
    request: Request,
    files: () => Promise<ImportFile[] | AsyncIterable<ImportFile>>,
  ): Promise<ImportResult> => {
    try {
      const onProgress = (progress: ImportProgress): void => void underWay.set(request, progress);
      return await importFiles(await files(), { ...importContextOf(runtime), onProgress, cancel: request.signal });
    } catch (error) {
      throw request.signal.aborted ? new UserError("invalid-input", "The import was cancelled.") : error;
    } finally {
      underWay.delete(request);
    }
  };
  return {
    listImports: ({ query }) => pageOf([...underWay.values()], query),
    async importFile({ query, context: { req } }) {
      const folder = newScratch(runtime.host.scratchFolder);
      const path = join(folder, "upload");
      await mkdir(folder, { recursive: true, mode: 0o700 });
      return run(req.raw, async () => [fileAt(path, await spool(req.raw, path), query.name)]).finally(() =>
        rm(folder, { recursive: true, force: true }),
      );
    },
    listLogs: async ({ query }) => pageOf(await findLogFiles(runtime.host.logPlaces), query),
    async importLog({ body: { path }, context: { req } }) {
      // Only a listed file can be named, so this route reads nothing else on the machine.
      if (!(await findLogFiles(runtime.host.logPlaces)).some((log) => log.path === path))
        throw new UserError("not-found", `${excerpt(path, 200)} is not among the logs that GET /api/logs lists.`);
      return run(req.raw, async () => filesAt([path]));
    },
  };
}
