import type { Format } from "@context-lab/core";
import type { Diagnoser } from "../conversation/diagnoses.ts";
import type { Diagnosis } from "../conversation/diagnosis.ts";
import type { RoundSummary } from "../conversation/inspector.ts";
import { KeptList } from "../derived/kept-list.ts";
import { type Stack, stackOf, withGaps } from "./groups.ts";
import { type Counting, ReconstructedStacks } from "./reconstructed-stacks.ts";

const ROUNDS_AT_ONCE = 500;

/** The stacks of one conversation's rounds. Those of saved rounds come with their coverage, and the others are worked out here. */
class RoundStacks {
  private readonly diagnosis: Diagnosis;
  private readonly runs = new Map<Format, ReconstructedStacks>();
  private kept: KeptList<Stack> | undefined;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(diagnosis: Diagnosis) {
    this.diagnosis = diagnosis;
  }

  all(counting: Counting): Promise<Stack[]> {
    const done = this.queue.then(() => this.catchUp(counting));
    // A pass that has failed midway cannot go on, so the next one starts from the first event.
    this.queue = done.catch(() => this.runs.clear());
    return done;
  }

  private async catchUp(counting: Counting): Promise<Stack[]> {
    const rounds = await this.diagnosis.sight();
    const reconstructed = rounds.map(({ summary }) => summary).filter(({ fidelity }) => fidelity === "reconstructed");
    const stacks = await this.reconstruct(reconstructed, counting);
    return rounds.map(
      ({ summary, coverage }) =>
        stacks.get(summary.id) ?? withGaps(coverage.stack ?? stackOf([]), !coverage.stack || coverage.hidden !== null),
    );
  }

  private async reconstruct(rounds: RoundSummary[], counting: Counting): Promise<Map<string, Stack>> {
    if (rounds.length === 0) return new Map();
    const { diagnosis, runs } = this;
    this.kept ??= await KeptList.open<Stack>(await diagnosis.place(), "stack");
    const { kept } = this;
    const first = rounds.findIndex(({ id }, at) => kept.entries[at]?.basis !== id);
    for (let from = first; first >= 0 && from < rounds.length; ) {
      const batch = rounds.slice(from, from + ROUNDS_AT_ONCE);
      const format = batch[0]?.format ?? "openai-chat";
      const other = batch.findIndex((round) => round.format !== format);
      const alike = other < 0 ? batch : batch.slice(0, other);
      const run = runs.get(format) ?? new ReconstructedStacks(format);
      runs.set(format, run);
      const stacks = await run.add(alike, await diagnosis.events.all(), counting);
      for (const [at, { id }] of alike.entries()) kept.set(from + at, { basis: id, value: stacks[at] ?? [] });
      from += alike.length;
      await diagnosis.yieldToEventLoop();
    }
    if (first >= 0) kept.save();
    return new Map(kept.entries.map(({ basis, value }) => [basis, value]));
  }
}

const ofDiagnosis = new WeakMap<Diagnosis, RoundStacks>();

/** The tokens of every round by group, in the order of the rounds. */
export function listStacks({ diagnoses, store, meter }: Diagnoser, conversation: string): Promise<Stack[]> {
  const diagnosis = diagnoses.memo(conversation);
  const stacks = ofDiagnosis.get(diagnosis) ?? new RoundStacks(diagnosis);
  ofDiagnosis.set(diagnosis, stacks);
  return stacks.all({
    count: meter.tally(conversation).count,
    modelOf: async (request) => (await store.getResponse(request)).summary.model,
  });
}
