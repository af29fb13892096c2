import { existsSync, statSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import {
  allPages,
  callsToFinish,
  canonicalJson,
  decodeText,
  type Experiment,
  ExperimentResult,
  type ExperimentRow,
  isRecord,
  messageOf,
  percent,
  plural,
  tryJson,
  UserError,
} from "@context-lab/core";
import {
  createExperiment,
  listCases,
  loadSpecs,
  REPORT_FILES,
  RESULT_FILE,
  runExperiment,
  type SpecSource,
  specTextOf,
} from "@context-lab/experiments";
import type { Runtime } from "@context-lab/runtime";
import { VERSION } from "../installation.ts";
import { type AccessOptions, type SharedOptions, withSettledRuntime } from "../options.ts";
import { EXIT, print, say } from "../output.ts";

export interface ExperimentOptions extends SharedOptions, AccessOptions {
  cases?: string;
  out?: string;
  dataset?: string;
  maxCalls?: number;
}

const PROGRESS_MS = 2000;
const LISTED = 5;

async function orExplain<T>(what: string, pending: Promise<T>): Promise<T> {
  return pending.catch((error: unknown) => {
    throw new UserError("invalid-input", `${what}: ${messageOf(error)}.`);
  });
}

function resultIn(text: string): ExperimentResult | undefined {
  return ExperimentResult.safeParse(tryJson(text)).data;
}

type FoundSpec = Pick<SpecSource, "yaml" | "folder" | "dataFile" | "kept"> & { earlier?: ExperimentResult };

/** A result seldom lies where its spec did, so its file is looked for in several places, and then its data in the store. */
async function dataOf(
  { store }: Runtime,
  { spec: { dataset }, dataHash }: ExperimentResult,
  folder: string,
): Promise<Partial<FoundSpec>> {
  if (!isRecord(dataset) || typeof dataset.path !== "string") return {};
  const { path } = dataset;
  const dataFile = [resolve(folder, path), path, join(folder, basename(path))].find((each) => existsSync(each));
  if (dataFile) return { dataFile };
  const runs = await allPages((after) => store.experiments.list({ after }));
  const run = runs.find((each) => each.dataHash === dataHash);
  if (run) return { kept: { data: await store.experiments.data(run.id), path } };
  throw new UserError(
    "not-found",
    `The result's data, ${path}, is not beside it, in the working folder or in the store. Give the file with --dataset.`,
  );
}

/** A spec file, the name of a ready spec, or a result, whose spec is then run again. */
async function findSpec(runtime: Runtime, name: string, dataFile: string | undefined): Promise<FoundSpec> {
  if (!existsSync(name) || statSync(name).isDirectory()) {
    const ready = await loadSpecs(runtime.library.specFolder);
    const found = ready.find((spec) => spec.name === name);
    if (found) return { yaml: found.yaml, folder: process.cwd(), dataFile };
    throw new UserError(
      "not-found",
      `There is no file ${name}. The ready specs are: ${ready.map((spec) => spec.name).join(", ")}.`,
    );
  }
  const text = decodeText(await orExplain(`${name} cannot be read`, readFile(name)));
  const earlier = resultIn(text);
  const folder = dirname(resolve(name));
  if (!earlier) return { yaml: text, folder, dataFile };
  return {
    yaml: specTextOf(earlier),
    folder,
    earlier,
    ...(dataFile ? { dataFile } : await dataOf(runtime, earlier, folder)),
  };
}

function tableOf(rows: readonly ExperimentRow[]): string[] {
  const rate = (share: number | null, interval: [number, number] | null, of: number | undefined): string =>
    [percent(share), of && `of ${of}`, interval && `(${interval.map((bound) => (bound * 100).toFixed(1)).join("–")})`]
      .filter(Boolean)
      .join(" ");
  const hasRefusals = rows.some(({ refused }) => refused);
  const cells = [
    [
      "selection",
      "cases",
      "evidence sent",
      "answered",
      ...(hasRefusals ? ["refused"] : []),
      "turns",
      "tokens",
      "cache reuse",
    ],
    ...rows.map((row) => [
      row.selection,
      String(row.cases),
      rate(row.evidenceRecall, row.intervals.evidenceRecall, row.scored),
      rate(row.answerRate, row.intervals.answerRate, row.asked),
      ...(hasRefusals ? [String(row.refused)] : []),
      row.meanTurns.toFixed(1),
      row.meanTokens.toFixed(0),
      percent(row.cacheReuse),
    ]),
  ];
  const width = (column: number): number => Math.max(...cells.map((row) => row[column]?.length ?? 0));
  return cells.map((row) =>
    row.map((cell, column) => (column === 0 ? cell.padEnd(width(column)) : cell.padStart(width(column)))).join("  "),
  );
}

/** Says whether a result repeats an earlier one, and returns false if it does not. */
function compare(result: ExperimentResult, earlier: ExperimentResult, where: string): boolean {
  const changed = [
    earlier.dataHash !== result.dataHash && "The data differs.",
    earlier.version !== result.version && `That one is from version ${earlier.version}.`,
  ];
  say(
    earlier.hash === result.hash
      ? `This result matches ${where}.`
      : [`This result does not match ${where}.`, ...changed.filter(Boolean)].join(" "),
  );
  return earlier.hash === result.hash;
}

async function writeFiles(
  runtime: Runtime,
  id: string,
  result: ExperimentResult,
  { cases: casesFile, out }: ExperimentOptions,
): Promise<void> {
  const cases = await listCases(runtime, id);
  const files = [
    ...(out ? [...REPORT_FILES].map(([name, write]) => [join(out, name), write(result, cases)]) : []),
    ...(casesFile ? [[casesFile, cases.map((each) => `${JSON.stringify(each)}\n`).join("")]] : []),
  ];
  for (const [path = "", text = ""] of files)
    await orExplain(`${path} cannot be written (the result is kept as ${id})`, writeFile(path, text));
}

function explainEnd(ended: Experiment): UserError {
  const { id, status, error, needs, done, total } = ended;
  const flag = needs === "more-calls" ? ` --max-calls ${callsToFinish(ended)}` : "";
  const advice =
    needs === "another-spec"
      ? "Change the spec, and run it again."
      : `${done} of ${plural(total, "case")} are kept: \`context-lab experiment ${id}${flag}\` goes on with the rest.`;
  return new UserError("invalid-input", `${error ?? `The experiment was ${status}.`} ${advice}`);
}

export async function experiment(name: string, options: ExperimentOptions): Promise<void> {
  const { out, cases, dataset, maxCalls } = options;
  if (maxCalls !== undefined && !(Number.isSafeInteger(maxCalls) && maxCalls > 0))
    throw new UserError("invalid-input", "--max-calls takes a whole number from 1.");
  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"])
    process.once(signal, () => stop.abort(new Error("The experiment was cancelled.")));
  await withSettledRuntime(options, async (runtime) => {
    const log = runtime.store.experiments;
    const source = /^x_[\da-f]{16}$/.test(name) ? null : await findSpec(runtime, name, dataset);
    if (source && maxCalls !== undefined)
      throw new UserError(
        "invalid-input",
        "--max-calls goes with the id of a run to resume. A spec states maxCalls itself.",
      );
    for (const folder of [out, cases && dirname(cases)])
      if (folder) await orExplain(`The folder ${folder} cannot be made`, mkdir(folder, { recursive: true }));
    const isDone = !source && (await log.get(name)).status === "done";
    const run = source
      ? await createExperiment(runtime, { ...source, name, workingFolder: process.cwd(), version: VERSION })
      : isDone
        ? null
        : await log.resume(name, maxCalls);
    const { id, total } = await log.get(run?.id ?? name);
    let told = performance.now();
    const onProgress = (done: number): void => {
      if (performance.now() - told < PROGRESS_MS) return;
      told = performance.now();
      say(`${done} of ${plural(total, "case")}`);
    };
    const ended = run ? await runExperiment(runtime, run, { cancel: stop.signal, onProgress }) : await log.get(id);
    const { result, matches } = ended;
    if (!result) throw explainEnd(ended);

    const { brokenEvidence: broken } = result;
    const named = broken
      .slice(0, LISTED)
      .map((each) => `“${each.id}” (sample ${each.sample}, question ${each.question})`);
    if (broken.length > 0)
      say(
        `Broken evidence, counted as not sent: ${plural(broken.length, "id")}. ${named.join(", ")}${broken.length > LISTED ? ", and more in the result" : ""}.`,
      );
    const refused = (await listCases(runtime, id)).filter(({ refusal }) => refusal);
    if (refused[0])
      say(
        `Refused by the model, and not counted as answers: ${plural(refused.length, "case")}. The first: ${refused[0].refusal}`,
      );
    const inFolder = out ? resultIn(await readFile(join(out, RESULT_FILE), "utf8").catch(() => "")) : undefined;
    if (source?.earlier) {
      if (!compare(result, source.earlier, name)) process.exitCode = EXIT.checkFailed;
    } else if (inFolder && canonicalJson(inFolder.spec) === canonicalJson(result.spec))
      compare(result, inFolder, `the one that was in ${out}`);
    else if (matches)
      say(`This result ${matches.same ? "matches" : "does not match"} the earlier run ${matches.experiment}.`);
    await writeFiles(runtime, id, result, options);
    print(options, result, [
      ...tableOf(result.rows),
      "",
      `Intervals are at 95%. It is kept as ${id}, on the console's Experiments page.`,
    ]);
  });
}
