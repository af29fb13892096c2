import { hash } from "node:crypto";
import { setImmediate as breathe } from "node:timers/promises";
import {
  type Experiment,
  type ExperimentCase,
  type ExperimentResult,
  excerpt,
  messageOf,
  type NewRequest,
  UserError,
} from "@context-lab/core";
import { holdsText } from "@context-lab/diagnose";
import { type ChosenModel, callModel, checkCallable, findModel, type Runtime } from "@context-lab/runtime";
import type { ExperimentRecord, ExperimentReply, ExperimentRun } from "@context-lab/store";
import { samplesOf } from "./datasets/index.ts";
import { isBroken } from "./datasets/sample.ts";
import { rowsOf } from "./report/rows.ts";
import { parseSpec, type Spec, seedOf } from "./spec.ts";
import { isAsked } from "./start.ts";
import { Trial } from "./trial.ts";

/** Cases are stored this many at a time. A real model's are stored one by one, so that a crash repeats at most one call. */
const BATCH = 100;
const ANSWER_CHARS = 500;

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
  cancel: AbortSignal;
  onProgress(done: number): void;
}

/** Saves a batch's requests, sends them, and stores its cases. False when the run no longer holds. */
async function settle({ runtime, run, spec, model, cancel }: Job, batch: readonly Pending[]): Promise<boolean> {
  const log = runtime.store.experiments;
  const save = (calls: { position: number; body: Uint8Array }[]): Promise<number[]> =>
    log.saveCalls(run, calls, model.upstream ? spec.maxCalls : undefined);
  const asked = batch.flatMap(({ own, request }) =>
    request ? [{ own, request, position: own.position, body: request.body }] : [],
  );
  const saved = asked.length > 0 ? await save(asked) : [];
  const replies: ExperimentReply[] = [];
  for (const [at, call] of asked.entries()) {
    const { id, result } = await callModel(runtime, model, call.request, {
      save: async ({ attempt }) => String(attempt === 1 ? saved[at] : await save([call])),
      giveUp: async (failed, { response }) => void (await log.record(run, [], [{ call: Number(failed), response }])),
      cancel: async () => cancel,
    });
    replies.push({ call: Number(id), response: result.response });
    if (result.status !== "answered") {
      await log.record(run, [], replies);
      if (cancel.aborted) return false;
      // A call that failed says nothing about recall, so it is not counted as a wrong answer.
      throw new UserError("model-failed", `Case ${call.position} got no answer. ${result.text}`);
    }
    Object.assign(call.own, {
      answer: excerpt(result.text, ANSWER_CHARS),
      answered: holdsText(result.text, call.own.expected ?? ""),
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
  const { runtime, run, spec, model, cancel, onProgress } = job;
  const log = runtime.store.experiments;
  const samples = samplesOf(spec, await log.data(run.id));
  const [done, walked] = [await log.records(run.id, "case"), await log.records(run.id, "reuse")];
  const selections = Object.keys(spec.selections);
  const broken: ExperimentResult["brokenEvidence"] = [];
  let position = 0;
  for (let sample = 0; sample < samples.count; sample++) {
    const trial = new Trial(samples.at(sample), sample, spec, model, runtime.meter.tally(null).count);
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
      for (const selection of selections) {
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
        };
        batch.push({ own, request: isAsked(asked, model) ? request : null });
        if (batch.length >= (model.upstream ? 1 : BATCH) && !(await flush())) return null;
      }
      await breathe();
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
  { id, dataHash, version }: Experiment,
  spec: Spec,
  brokenEvidence: ExperimentResult["brokenEvidence"],
): Promise<ExperimentResult> {
  const cases = await listCases(runtime, id);
  const reuse = [...(await runtime.store.experiments.records<(number | null)[]>(id, "reuse")).values()];
  const outcomes = cases.map(({ sha256, evidenceRecall, answered }) => [sha256, evidenceRecall, answered]);
  return {
    rows: rowsOf(Object.keys(spec.selections), cases, reuse),
    brokenEvidence,
    spec,
    seed: seedOf(spec),
    dataHash,
    version,
    hash: hash("sha256", JSON.stringify(outcomes), "hex"),
  };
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
    const broken = await log.holding(run, (lost) =>
      runCases({ runtime, run, spec, model, onProgress, cancel: cancel ? AbortSignal.any([lost, cancel]) : lost }),
    );
    if (broken) await log.finish(run, { result: await resultOf(runtime, experiment, spec, broken) });
    else if (cancel?.aborted) await log.cancel(run.id);
  } catch (error) {
    // A run that was cancelled, taken over or deleted meanwhile stays so, whatever went wrong in it.
    await log.finish(run, { error: messageOf(error) }).catch((refusal: unknown) => {
      if (!(refusal instanceof UserError && ["lease-lost", "not-found"].includes(refusal.code))) throw refusal;
    });
    if (!(error instanceof UserError)) throw error;
  }
  return log.get(run.id);
}
