import { excerpt, pageOf, toBytes, UserError } from "@context-lab/core";
import {
  type Batch,
  createExperiment,
  listCases,
  loadSpecs,
  openCase,
  REPORT_FILES,
  repeatExperiment,
  runExperiment,
} from "@context-lab/experiments";
import type { Runtime } from "@context-lab/runtime";
import type { ExperimentRun } from "@context-lab/store";
import { attachment } from "./replies.ts";
import type { Handlers } from "./routing.ts";

type ExperimentRoute = Extract<
  keyof Handlers,
  `${string}Experiment${string}` | "listSpecs" | "listCases" | "openCase" | "getReport"
>;

export function experimentHandlers(
  runtime: Runtime,
  version: string,
  report: (error: unknown) => void,
): Pick<Handlers, ExperimentRoute> {
  const log = runtime.store.experiments;
  const { jobs } = runtime.store;
  const inBackground = (run: ExperimentRun): ReturnType<typeof log.get> => {
    if (jobs) return jobs.queueExperiment(run, { run } satisfies Batch).then(() => log.get(run.id));

    // An experiment may be deleted while it runs.
    runExperiment(runtime, run).catch(
      (error: unknown) => (error instanceof UserError && error.code === "not-found") || report(error),
    );
    return log.get(run.id);
  };
  return {
    listSpecs: async ({ query }) => pageOf(await loadSpecs(runtime.library.specFolder), query),
    listExperiments: ({ query }) => log.list(query),
    startExperiment: async ({ body, context }) =>
      context.json(
        await inBackground(await createExperiment(runtime, { ...body, folder: process.cwd(), version })),
        202,
      ),
    getExperiment: ({ id }) => log.get(id),
    resumeExperiment: async ({ id, body }) => inBackground(await log.resume(id, body.maxCalls)),
    rerunExperiment: async ({ id, context }) =>
      context.json(await inBackground(await repeatExperiment(runtime, id, version)), 202),
    cancelExperiment: ({ id }) => log.cancel(id).then(() => log.get(id)),
    deleteExperiment: ({ id }) => log.delete(id).then(() => ({ ok: true })),
    async listCases({ id, query }) {
      const filters = (["selection", "depth", "kind"] as const).filter((name) => query[name] !== undefined);
      return pageOf(
        (await listCases(runtime, id)).filter((each) => filters.every((name) => each[name] === query[name])),
        query,
      );
    },
    openCase: ({ id, body }) => openCase(runtime, id, body.position),
    async getReport({ id, query: { name }, context }) {
      const [{ result, status }, write] = [await log.get(id), REPORT_FILES.get(name)];
      if (!write)
        throw new UserError(
          "not-found",
          `A report has no file ${excerpt(name, 60)}. Ask for ${[...REPORT_FILES.keys()].join(", ")}.`,
        );
      if (!result) throw new UserError("not-found", `Experiment ${id} is ${status}, and has no result yet.`);
      return attachment(
        context,
        toBytes(write(result, await listCases(runtime, id))),
        "application/octet-stream",
        name,
      );
    },
  };
}
