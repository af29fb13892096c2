import type { CacheRow, Finding, Trace, Visibility } from "@context-lab/core";
import { costOf, type Round, serverTruncation, traceText } from "@context-lab/diagnose";
import type { Diagnoser } from "./diagnoses.ts";

export async function trace(
  { diagnoses }: Diagnoser,
  conversation: string,
  text: string,
  request?: string,
): Promise<Trace> {
  const diagnosis = diagnoses.memo(conversation);
  return traceText(diagnosis.history, await diagnosis.sight(), text, request);
}

/** The pages of one list ask for the same rounds again and again. */
const visibilities = new WeakMap<readonly Round[], Visibility[]>();

export async function listVisibility({ diagnoses }: Diagnoser, conversation: string): Promise<Visibility[]> {
  const rounds = await diagnoses.memo(conversation).sight();
  const all =
    visibilities.get(rounds) ??
    rounds.map(({ summary, sighting: { turns, missing } }) => ({ request: summary.id, turns, missing }));
  visibilities.set(rounds, all);
  return all;
}

export async function listFindings({ diagnoses }: Diagnoser, conversation: string): Promise<Finding[]> {
  const diagnosis = diagnoses.memo(conversation);
  const rounds = await diagnosis.examine();
  const places = new Map(rounds.map(({ summary }, at) => [summary.id, at]));
  const exact = rounds.flatMap(({ summary, sighting }) => {
    const examination = diagnosis.examinations.get(summary.id);
    return examination
      ? [...examination.findings, ...serverTruncation(summary, sighting, examination.managesContext)]
      : [];
  });
  return [...diagnosis.transcriptFindings, ...exact].sort(
    (a, b) => (places.get(a.request) ?? 0) - (places.get(b.request) ?? 0),
  );
}

export async function listCache(
  { diagnoses, prices: readPrices }: Diagnoser,
  conversation: string,
): Promise<CacheRow[]> {
  const diagnosis = diagnoses.memo(conversation);
  const [rounds, prices] = [await diagnosis.examine(), await readPrices()];
  return rounds.flatMap(({ summary: { id, model, usage } }) => {
    const examination = diagnosis.examinations.get(id);
    if (!examination) return [];
    const { cache, writesForAnHour, isFixture } = examination;
    const reported = {
      input: usage?.input ?? null,
      read: usage?.cacheRead ?? null,
      written: usage?.cacheWritten ?? null,
    };
    return [
      { request: id, ...cache, ...reported, cost: isFixture ? null : costOf(prices, model, usage, writesForAnHour) },
    ];
  });
}
