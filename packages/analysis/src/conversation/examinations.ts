import type { RequestSummary } from "@context-lab/core";
import { CACHE_SOURCES } from "../cache/prefix.ts";
import type { KeptList } from "../derived/kept-list.ts";
import { type Examination, Examiner } from "../examiner.ts";
import { Notebook } from "../findings/notebook.ts";
import type { Finding } from "../shapes.ts";
import { transcriptView } from "../transcript-view.ts";
import { type View, viewOf } from "../view.ts";
import type { Records, RequestReading, RoundSummary, YieldToEventLoop } from "./inspector.ts";
import type { LoadedEvents } from "./loaded-events.ts";

/** What was found in one request with a body, or in reconstructed requests in a row, which are examined as one transcript. */
export interface Examined {
  /** The last of the requests. */
  request: string;
  rounds: number;
  /** Null for a transcript, and for a body that cannot be read. */
  examination: Examination | null;
  transcriptFindings: Finding[];
  /** What the detectors added to their notebook. */
  notes: string;
}

export async function viewsOf(reader: RequestReading, ids: readonly string[]): Promise<View[]> {
  const views: View[] = [];
  for (const id of ids) {
    const saved = await reader.saved(id);
    const view = saved && viewOf(saved);
    if (view) views.push(view);
  }
  return views;
}

function hasFailed(summary: RoundSummary): summary is RequestSummary {
  return summary.fidelity !== "reconstructed" && summary.status === "failed";
}

/** The rounds from `from` on that are examined together. */
function groupAt(rounds: readonly RoundSummary[], from: number): RoundSummary[] {
  let to = from + 1;
  if (rounds[from]?.fidelity === "reconstructed") while (rounds[to]?.fidelity === "reconstructed") to++;
  return rounds.slice(from, to);
}

/** `at` is the index of the last round that an examination covers. */
type BasisAt = (at: number) => string;

/**
 * For each round, what its examination rests on besides bytes and earlier events. A call that failed left nothing in the cache,
 * and it may have been in flight when the next was examined. `neighbours` are the calls before the conversation's first.
 * Only the next request shows that a round was one of the `summarisers`, which wrote a summary.
 * The `project` decides which paths are one file, and may become known only with a later call.
 */
function basesOf(
  rounds: readonly RoundSummary[],
  neighbours: readonly string[],
  summarisers: ReadonlySet<string>,
  project = "",
): BasisAt {
  const failures: number[] = [0];
  for (const summary of rounds) failures.push((failures.at(-1) ?? 0) + Number(hasFailed(summary)));
  return (at) => {
    const summary = rounds[at];
    const model = summary?.fidelity === "reconstructed" ? "" : summary?.model;
    return `${summary?.id} ${failures[at]} ${neighbours} ${model} ${summarisers.has(summary?.id ?? "")} ${project}`;
  };
}

/** Examines a conversation's rounds in order, and goes on from where this process or an earlier one has stopped. */
export class Examinations {
  readonly kept: KeptList<Examined>;
  private readonly store: Records;
  private readonly events: LoadedEvents;
  private readonly yieldToEventLoop: YieldToEventLoop;
  /** It has seen just the requests of `kept`. */
  private examiner: Examiner | undefined;

  constructor(kept: KeptList<Examined>, store: Records, events: LoadedEvents, yieldToEventLoop: YieldToEventLoop) {
    this.kept = kept;
    this.store = store;
    this.events = events;
    this.yieldToEventLoop = yieldToEventLoop;
  }

  async catchUp(rounds: readonly RoundSummary[], project: string | undefined): Promise<Examined[]> {
    const { kept } = this;
    const reader = this.store.requestReader();
    const [first] = rounds;
    const neighbours =
      first && first.fidelity !== "reconstructed" ? await reader.callsBefore(first.id, CACHE_SOURCES) : [];
    const summarisers = this.events.landmarks.flatMap(
      (event) => (event.type === "history.compacted" && event.requests) || [],
    );
    const basisAt = basesOf(rounds, neighbours, new Set(summarisers), project);
    const failed = new Set(rounds.filter(hasFailed).map(({ id }) => id));

    let done = this.dropOutdated(rounds, basisAt);
    while (done < rounds.length) {
      const examiner = this.examiner ?? (await this.resume(reader, neighbours, failed, project));
      // An examiner that fails halfway has seen more than is kept, and must not be used again.
      this.examiner = undefined;
      const value = await this.examine(examiner, reader, groupAt(rounds, done), failed);
      done += value.rounds;
      kept.set(kept.entries.length, { basis: basisAt(done - 1), value });
      this.examiner = examiner;
      await this.yieldToEventLoop();
    }
    kept.save();
    return kept.entries.map(({ value }) => value);
  }

  /** Keeps the leading entries that still hold, and returns how many rounds they cover. */
  private dropOutdated(rounds: readonly RoundSummary[], basisAt: BasisAt): number {
    const { entries } = this.kept;
    let done = 0;
    for (const [at, { basis, value }] of entries.entries()) {
      // Only the examiner that saw the start of a transcript can go on in the middle of it.
      const isWhole = this.examiner !== undefined || groupAt(rounds, done).length === value.rounds;
      if (!isWhole || basis !== basisAt(done + value.rounds - 1)) {
        entries.length = at;
        this.examiner = undefined;
        // A transcript that was examined in pieces is among the entries that only this examiner could go on from.
        return at === 0 ? 0 : this.dropOutdated(rounds, basisAt);
      }
      done += value.rounds;
    }
    return done;
  }

  /** An examiner as it was after the kept entries. It reads only the last few bodies. */
  private async resume(
    reader: RequestReading,
    neighbours: readonly string[],
    failed: ReadonlySet<string>,
    project: string | undefined,
  ): Promise<Examiner> {
    const examined = this.kept.entries.map(({ value }) => value);
    const cached = examined.flatMap(({ request, examination }) =>
      examination && !failed.has(request) ? [request] : [],
    );
    const sources = await viewsOf(reader, cached.slice(-CACHE_SOURCES));
    const examiner = new Examiner(
      new Notebook(examined.map(({ notes }) => notes)),
      sources.length > 0 ? [] : await viewsOf(reader, neighbours),
      sources,
      project,
    );
    await examiner.recall(async (id) => {
      const view = sources.find(({ summary }) => summary.id === id) ?? (await viewsOf(reader, [id]))[0];
      return view ?? transcriptView((await this.store.getRequest(id)).summary, await this.events.all());
    });
    return examiner;
  }

  private async examine(
    examiner: Examiner,
    reader: RequestReading,
    group: readonly RoundSummary[],
    failed: ReadonlySet<string>,
  ): Promise<Examined> {
    const events = await this.events.all();
    const request = group.at(-1)?.id ?? "";
    let examination: Examination | null = null;
    let transcriptFindings: Finding[] = [];
    if (group[0]?.fidelity === "reconstructed") {
      transcriptFindings = examiner.examineTranscript(group, (await this.store.getRequest(request)).summary, events);
    } else {
      const [view] = await viewsOf(reader, [request]);
      if (view) examination = examiner.examine(view, events, (id) => failed.has(id));
    }
    return { request, rounds: group.length, examination, transcriptFindings, notes: examiner.notebook.takeNewNotes() };
  }
}
