import { hash } from "node:crypto";
import { canonicalJson, LIMITS, plural, UserError } from "@context-lab/core";
import { type ChosenModel, checkCallable, findModel, type Runtime } from "@context-lab/runtime";
import type { ExperimentRun } from "@context-lab/store";
import { gatherData, samplesOf } from "./datasets/index.ts";
import type { Question } from "./datasets/sample.ts";
import { parseSpec, type Spec, seedOf, titleOf } from "./spec.ts";

export interface SpecSource {
  yaml: string;
  /** What to call it in an error. */
  name?: string;
  /** Where its paths start from. */
  folder: string;
  /** Takes the place of `dataset.path`. */
  dataFile?: string | undefined;
  version: string;
}

/** The fixture is asked only what its rule can answer. Any model is asked only where an answer is known. */
export function isAsked({ expected, suitsFixture }: Question, { upstream }: ChosenModel): boolean {
  return Boolean(expected?.trim()) && (upstream !== null || suitsFixture);
}

/** What decides a result: not its title, its limit on calls, or where its data happened to lie. */
function fingerprintOf(spec: Spec, dataHash: string): string {
  const { dataset, selections, model, format } = spec;
  const settings = { ...dataset, path: undefined, id: undefined, seed: seedOf(spec) };
  return hash("sha256", canonicalJson([settings, Object.entries(selections), model, format, dataHash]), "hex");
}

/** Checks a spec and all of its data, and stores both. Nothing is stored, and no call is made, if either is wrong. */
export async function createExperiment(
  runtime: Runtime,
  { yaml, name, folder, dataFile, version }: SpecSource,
): Promise<ExperimentRun> {
  const spec = parseSpec(yaml, name);
  if (dataFile !== undefined && !("path" in spec.dataset))
    throw new UserError("invalid-input", `The ${spec.dataset.format} data set reads no file.`);
  const model = findModel(runtime, spec.model);
  checkCallable(runtime, model);
  const data = await gatherData(
    runtime.store,
    { ...spec, dataset: { ...spec.dataset, ...(dataFile && { path: dataFile }) } },
    folder,
  );

  const samples = samplesOf(spec, data);
  const selections = Object.keys(spec.selections).length;
  let [total, calls] = [0, 0];
  for (let index = 0; index < samples.count; index++) {
    const { questions } = samples.at(index);
    total += questions.length * selections;
    calls += questions.filter((question) => isAsked(question, model)).length * selections;
  }
  if (total === 0) throw new UserError("invalid-input", "The data set holds no question.");
  if (total > LIMITS.experimentCases)
    throw new UserError(
      "too-large",
      `The spec makes ${plural(total, "case")}, and the limit is ${LIMITS.experimentCases.toLocaleString("en-US")}.`,
    );
  if (model.upstream && calls > (spec.maxCalls ?? 0)) {
    throw new UserError(
      "over-budget",
      `The spec needs ${plural(calls, "call")} to ${model.name}, and maxCalls is ${spec.maxCalls}. Raise it, or lower dataset.samples or dataset.questions.`,
    );
  }
  const dataHash = hash("sha256", data, "hex");
  const facts = {
    title: titleOf(spec),
    createdAt: runtime.clock.now().toISOString(),
    yaml,
    model: model.name,
    dataHash,
    version,
    total,
  };
  return runtime.store.experiments.create(facts, fingerprintOf(spec, dataHash), data);
}
