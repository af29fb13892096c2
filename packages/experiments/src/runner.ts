import { hash } from "node:crypto";
import { type Experiment, type ExperimentCase, type ExperimentResult, messageOf, UserError } from "@context-lab/core";
import { checkCallable, findModel, type Runtime } from "@context-lab/runtime";
import type { ExperimentRun } from "@context-lab/store";
import { type Samples, samplesOf } from "./datasets/index.ts";
import { isBroken, type Sample } from "./datasets/sample.ts";
import { pauseFor, Stopped } from "./pause.ts";
import { rowsOf } from "./report/rows.ts";
import { casesIn, type Job, runSample } from "./sample-run.ts";
import { parseSpec, type Spec, seedOf } from "./spec.ts";
import { UnmetSelection } from "./trial.ts";

export async function listCases({ store }: Runtime, id: string): Promise<ExperimentCase[]> {
  return [...(await store.experiments.records<ExperimentCase>(id, "case")).values()];
}

async function resultOf(
  runtime: Runtime,
  { id, dataHash, dataPath, version }: Experiment,
  spec: Spec,
  brokenEvidence: ExperimentResult["brokenEvidence"],
): Promise<ExperimentResult> {
  const cases = await listCases(runtime, id);
  const reuse = [...(await runtime.store.experiments.records<(number | null)[]>(id, "reuse")).values()];
  const outcomes = cases.map(({ sha256, evidenceRecall, answered }) => [sha256, evidenceRecall, answered]);
  const { names, ...written } = spec;
  return {
    rows: rowsOf(names, cases, reuse),
    brokenEvidence,
    spec: { ...written, dataset: { ...spec.dataset, ...(dataPath && { path: dataPath }) } },
    seed: seedOf(spec),
    dataHash,
    version,
    hash: hash("sha256", JSON.stringify(outcomes), "hex"),
  };
}

function needsOf(error: unknown): Experiment["needs"] {
  if (error instanceof UnmetSelection) return "another-spec";
  return error instanceof UserError && error.code === "over-budget" ? "more-calls" : null;
}

export interface RunWatch {
  cancel?: AbortSignal;
  onProgress?(done: number): void;
}

/** The samples of the experiment that was last worked on, since each of its batches needs them. */
const kept = new WeakMap<Runtime, { id: string; samples: Samples }>();

/** Does some of a run's work. Whatever goes wrong in it fails the run, but for what `mayPass`. */
async function working(
  runtime: Runtime,
  run: ExperimentRun,
  { cancel, onProgress = () => undefined }: RunWatch,
  work: (job: Job, samples: Samples) => Promise<void>,
  mayPass?: (error: unknown) => boolean,
): Promise<void> {
  const log = runtime.store.experiments;
  const experiment = await log.get(run.id);
  try {
    const spec = parseSpec(experiment.yaml);
    const model = findModel(runtime, spec.model);
    checkCallable(runtime, model);
    const maxCalls = model.upstream ? (experiment.maxCalls ?? spec.maxCalls) : undefined;
    await log.holding(run, async (lost) => {
      const stop = cancel ? AbortSignal.any([lost, cancel]) : lost;
      const known = kept.get(runtime);
      const samples = known?.id === run.id ? known.samples : samplesOf(spec, await log.data(run.id));
      if (run.worker !== undefined) kept.set(runtime, { id: run.id, samples });
      await work(
        { runtime, run, spec, model, maxCalls, onProgress, pause: pauseFor(stop, () => log.holds(run)), cancel: stop },
        samples,
      );
    });
  } catch (error) {
    if (error instanceof Stopped) return;
    if (mayPass?.(error)) throw error;
    await failExperiment(runtime, run, error);
    if (!(error instanceof UserError)) throw error;
  }
}

/** A run that was cancelled, taken over or deleted meanwhile stays so, whatever went wrong in it. */
export async function failExperiment({ store }: Runtime, run: ExperimentRun, error: unknown): Promise<void> {
  await store.experiments.finish(run, { error: messageOf(error), needs: needsOf(error) }).catch((refusal: unknown) => {
    if (!(refusal instanceof UserError && ["lease-lost", "not-found"].includes(refusal.code))) throw refusal;
  });
}

/** Goes through the samples, each with the position of its first case. Returns the evidence that names nothing. */
async function eachSample(
  { spec, pause }: Job,
  samples: Samples,
  visit?: (sample: Sample, index: number, first: number) => unknown,
): Promise<ExperimentResult["brokenEvidence"]> {
  const broken: ExperimentResult["brokenEvidence"] = [];
  for (let [index, first] = [0, 0]; index < samples.count; index++) {
    await pause();
    const sample = samples.at(index);
    for (const [question, { evidence }] of sample.questions.entries())
      for (const { id } of evidence?.filter(isBroken) ?? []) broken.push({ sample: index, question, id });
    await visit?.(sample, index, first);
    first += casesIn(sample, spec);
  }
  return broken;
}

async function conclude({ runtime, run, spec }: Job, broken: ExperimentResult["brokenEvidence"]): Promise<void> {
  const log = runtime.store.experiments;
  await log.finish(run, { result: await resultOf(runtime, await log.get(run.id), spec, broken) });
}

/** Runs an experiment in this process until it is done, has failed or has been cancelled, and returns it as it then stands. */
export async function runExperiment(runtime: Runtime, run: ExperimentRun, watch: RunWatch = {}): Promise<Experiment> {
  const log = runtime.store.experiments;
  await working(runtime, run, watch, async (job, samples) =>
    conclude(job, await eachSample(job, samples, (...sample) => runSample(job, ...sample))),
  );
  if (watch.cancel?.aborted) await log.cancel(run.id);
  return log.get(run.id);
}

/** A worker's share of an experiment: one sample or, without one, the cutting into samples. */
export interface Batch {
  run: ExperimentRun;
  sample?: { index: number; first: number };
}

/** Returns the batches that follow from it. It may be run any number of times, since a case is stored only once. */
export async function runBatch(
  runtime: Runtime,
  { run, sample }: Batch,
  worker: number,
  cancel: AbortSignal,
): Promise<Batch[]> {
  const log = runtime.store.experiments;
  const following: Batch[] = [];
  const work = async (job: Job, samples: Samples): Promise<void> => {
    if (!sample)
      return void (await eachSample(job, samples, (_, index, first) =>
        following.push({ run, sample: { index, first } }),
      ));
    await runSample(job, samples.at(sample.index), sample.index, sample.first);
    const { done, total } = await log.get(run.id);
    if (done < total || (await log.records(run.id, "reuse")).size < samples.count) return;
    await conclude(job, await eachSample(job, samples));
    kept.delete(runtime);
  };
  const isOutage = (error: unknown): boolean => error instanceof UserError && error.code === "store-unavailable";
  if (await log.holds(run)) await working(runtime, { ...run, worker }, { cancel }, work, isOutage);
  return following;
}
