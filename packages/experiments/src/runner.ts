import { hash } from "node:crypto";
import {
  type Experiment,
  type ExperimentCase,
  type ExperimentResult,
  excerpt,
  messageOf,
  type NewRequest,
  UserError,
} from "@context-lab/core";
import { type ChosenModel, callModel, checkCallable, findModel, type Runtime } from "@context-lab/runtime";
import type { ExperimentRecord, ExperimentReply, ExperimentRun } from "@context-lab/store";
import { samplesOf } from "./datasets/index.ts";
import { isBroken } from "./datasets/sample.ts";
import { pauseFor, Stopped } from "./pause.ts";
import { rowsOf } from "./report/rows.ts";
import { parseSpec, type Spec, seedOf } from "./spec.ts";
import { isAsked } from "./start.ts";
import { Trial, UnmetSelection } from "./trial.ts";
import { holdsWords } from "./whole-words.ts";

/** Cases are stored this many at a time. A real model's are stored one by one, so that a crash repeats at most one call. */
const BATCH = 100;
const BATCH_BYTES = 2 ** 21;
const ANSWER_CHARS = 500;
/** These statuses refuse one request, as too long for instance. Any other failure would meet the next case too. */
const REFUSALS = [400, 413, 422];

interface Pending {
  own: ExperimentCase;
  /** Null when no model is asked. */
  request: NewRequest | null;
}

interface Job {
  runtime: Runtime;
  run: ExperimentRun;
  spec: Spec;
  model: ChosenModel;
  maxCalls: number | undefined;
  cancel: AbortSignal;
  pause(): Promise<void>;
  onProgress(done: number): void;
}

/** Saves a batch's requests, sends them, and stores its cases. False when the run no longer holds. */
async function settle(
  { runtime, run, model, maxCalls, cancel, pause }: Job,
  batch: readonly Pending[],
): Promise<boolean> {
  const log = runtime.store.experiments;
  const save = (calls: { position: number; body: Uint8Array }[]): Promise<number[]> =>
    log.saveCalls(run, calls, maxCalls);
  const asked = batch.flatMap(({ own, request }) =>
    request ? [{ own, request, position: own.position, body: request.body }] : [],
  );
  const saved = asked.length > 0 ? await save(asked) : [];
  const replies: ExperimentReply[] = [];
  for (const [at, call] of asked.entries()) {
    if (at > 0) await pause();
    const { id, result } = await callModel(runtime, model, call.request, {
      save: async ({ attempt }) => String(attempt === 1 ? saved[at] : await save([call])),
      giveUp: async (failed, { response }) => void (await log.record(run, [], [{ call: Number(failed), response }])),
      cancel: async () => cancel,
    });
    replies.push({ call: Number(id), response: result.response });
    if (model.upstream && result.status === "failed" && REFUSALS.includes(result.response?.status ?? 0)) {
      call.own.refusal = excerpt(result.text, ANSWER_CHARS) || "The model refused the request.";
      continue;
    }
    if (result.status !== "answered") {
      await log.record(run, [], replies);
      if (cancel.aborted) return false;
      // A call that failed says nothing about recall, so it is not counted as a wrong answer.
      throw new UserError("model-failed", `Case ${call.position} got no answer. ${result.text}`);
    }
    Object.assign(call.own, {
      answer: excerpt(result.text, ANSWER_CHARS),
      answered: holdsWords(result.text, call.own.expected ?? ""),
    });
  }
  return log.record(
    run,
    batch.map(({ own }): ExperimentRecord => ({ kind: "case", position: own.position, data: own })),
    replies,
  );
}

/** Runs every case that is not done. Returns the broken evidence, or null when the run has been stopped. */
async function runCases(job: Job): Promise<ExperimentResult["brokenEvidence"] | null> {
  const { runtime, run, spec, model, cancel, pause, onProgress } = job;
  const log = runtime.store.experiments;
  const samples = samplesOf(spec, await log.data(run.id));
  const [done, walked] = [await log.records(run.id, "case"), await log.records(run.id, "reuse")];
  const broken: ExperimentResult["brokenEvidence"] = [];
  let position = 0;
  for (let sample = 0; sample < samples.count; sample++) {
    await pause();
    const trial = new Trial(samples.at(sample), sample, spec, model, runtime.meter.tally(null).count, pause);
    if (!walked.has(sample)) {
      const data = await trial.cacheReuse();
      if (!(await log.record(run, [{ kind: "reuse", position: sample, data }]))) return null;
    }
    const batch: Pending[] = [];
    const flush = async (): Promise<boolean> => {
      const holds = !cancel.aborted && (batch.length === 0 || (await settle(job, batch.splice(0))));
      if (holds) onProgress(position);
      return holds;
    };
    for (const [question, asked] of trial.sample.questions.entries()) {
      for (const { id } of asked.evidence?.filter(isBroken) ?? []) broken.push({ sample, question, id });
      for (const selection of spec.names) {
        if (done.has(position++)) continue;
        const request = await trial.request(trial.promptOf(asked), selection);
        const own = {
          position: position - 1,
          selection,
          sample,
          question,
          ...trial.measure(asked, request),
          answer: null,
          answered: null,
          refusal: null,
        };
        batch.push({ own, request: isAsked(asked, model) ? request : null });
        const bytes = batch.reduce((sum, each) => sum + (each.request?.body.length ?? 0), 0);
        const isFull = batch.length >= (model.upstream ? 1 : BATCH) || bytes >= BATCH_BYTES;
        if (isFull && !(await flush())) return null;
      }
    }
    if (!(await flush())) return null;
  }
  return broken;
}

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

/** Runs an experiment until it is done, has failed or has been cancelled, and returns it as it then stands. */
export async function runExperiment(
  runtime: Runtime,
  run: ExperimentRun,
  { cancel, onProgress = () => undefined }: RunWatch = {},
): Promise<Experiment> {
  const log = runtime.store.experiments;
  const experiment = await log.get(run.id);
  try {
    const spec = parseSpec(experiment.yaml);
    const model = findModel(runtime, spec.model);
    checkCallable(runtime, model);
    const maxCalls = model.upstream ? (experiment.maxCalls ?? spec.maxCalls) : undefined;
    const broken = await log.holding(run, (lost) => {
      const stop = cancel ? AbortSignal.any([lost, cancel]) : lost;
      const pause = pauseFor(stop, () => log.holds(run));
      return runCases({ runtime, run, spec, model, maxCalls, onProgress, pause, cancel: stop }).catch(
        (error: unknown) => {
          if (error instanceof Stopped) return null;
          throw error;
        },
      );
    });
    if (broken) await log.finish(run, { result: await resultOf(runtime, experiment, spec, broken) });
    else if (cancel?.aborted) await log.cancel(run.id);
  } catch (error) {
    // A run that was cancelled, taken over or deleted meanwhile stays so, whatever went wrong in it.
    await log.finish(run, { error: messageOf(error), needs: needsOf(error) }).catch((refusal: unknown) => {
      if (!(refusal instanceof UserError && ["lease-lost", "not-found"].includes(refusal.code))) throw refusal;
    });
    if (!(error instanceof UserError)) throw error;
  }
  return log.get(run.id);
}
