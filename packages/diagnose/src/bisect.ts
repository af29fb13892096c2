import {
  type BisectResult,
  excerpt,
  plural,
  type ReplayResult,
  type Selection,
  sortedUnique,
  toRanges,
  turnsLabel,
} from "@context-lab/core";
import { holdsText } from "./trace/fold-text.ts";

const MOST_SUSPECTS = 4;
/** When neither all turns nor the request's own give the text, the history is tried in halves, quarters and eighths. */
const FINEST_SPLIT = 8;

export interface BisectProgress {
  calls: number;
  maxCalls: number;
  /** The smallest set so far that gives the text. */
  best: number[] | null;
}

export interface BisectJob {
  answerHas: string;
  /** How many turns came before the request. */
  earlier: number;
  /** The turns that the request held, and those in which the text itself stands. They decide only what is tried first. */
  held: readonly number[];
  suspects: readonly number[];
  maxCalls?: number | undefined;
  /** Sends the request with just these earlier turns. */
  replay(turns: number[]): Promise<ReplayResult>;
  onProgress?(progress: BisectProgress): void;
  cancel?: AbortSignal | undefined;
}

/** Enough to find a working set and then four needed turns in it, and never more than there are sets. */
export function defaultMaxCalls(earlier: number): number {
  const opening = 4 + MOST_SUSPECTS + 2 * FINEST_SPLIT - 2;
  return Math.min(2 ** earlier, opening + 4 * (Math.ceil(Math.log2(earlier + 1)) + 2));
}

/** Only the turns vary. What the request left out of them, or restored in them, stays so. */
export function bisectSelection(original: Selection | null, turns: number[]): Selection {
  const { without, restore } = original ?? {};
  return { turns, ...(without && { without }), ...(restore && { restore }) };
}

class OutOfCalls extends Error {}

class Search {
  best: { turns: number[]; request: string } | null = null;
  /** The last reason why a replay got no answer. */
  failure: string | null = null;
  /** The sets whose replay got no answer. They show neither that a turn is needed nor that it is not. */
  readonly unanswered = new Set<string>();
  readonly tried = new Map<string, boolean>();
  readonly maxCalls: number;
  private readonly job: BisectJob;

  constructor(job: BisectJob) {
    this.job = job;
    this.maxCalls = job.maxCalls ?? defaultMaxCalls(job.earlier);
  }

  async works(given: readonly number[]): Promise<boolean> {
    const { job, tried, maxCalls } = this;
    const turns = given.toSorted((a, b) => a - b);
    const known = tried.get(turns.join());
    if (known !== undefined) return known;
    if (tried.size >= maxCalls || job.cancel?.aborted) throw new OutOfCalls();
    const { request, answer, error } = await job.replay(turns);
    const works = answer !== null && holdsText(answer, job.answerHas);
    tried.set(turns.join(), works);
    if (answer === null) {
      if (job.cancel?.aborted) throw new OutOfCalls();
      this.failure = error ?? "no answer";
      this.unanswered.add(turns.join());
    }
    if (works && turns.length < (this.best?.turns.length ?? Number.POSITIVE_INFINITY)) this.best = { turns, request };
    job.onProgress?.({ calls: tried.size, maxCalls, best: this.best?.turns ?? null });
    return works;
  }

  /** More turns need not give the text where fewer do: a later one may overrule it. So all of them is only one try. */
  async findStart(): Promise<readonly number[] | null> {
    const { earlier, held, suspects } = this.job;
    if (await this.works([])) return [];
    // The smallest request failed, so the fault is not in any selection.
    if (this.failure !== null) return null;
    const all = Array.from({ length: earlier }, (_, index) => index + 1);
    const starts = [held, all, suspects, ...suspects.slice(0, MOST_SUSPECTS).map((turn) => [turn])];
    for (let parts = 2; parts <= FINEST_SPLIT; parts *= 2) {
      for (let part = 0; part < parts; part++)
        starts.push(all.slice(Math.floor((earlier * part) / parts), Math.floor((earlier * (part + 1)) / parts)));
    }
    for (const start of starts) if (await this.works(start)) return start;
    return null;
  }

  /**
   * The shortest run from the start that still works ends on a needed turn. That one is kept, and the search goes on in
   * what came before it. So of a turn that set a fact and one that repeats it, the first is found.
   */
  async shrink(start: readonly number[]): Promise<void> {
    let needed: number[] = [];
    for (let open = start; !(await this.works(needed)); ) {
      let [fails, works] = [0, open.length];
      while (works - fails > 1) {
        const middle = (fails + works) >> 1;
        if (await this.works([...open.slice(0, middle), ...needed])) works = middle;
        else fails = middle;
      }
      needed = [...open.slice(works - 1, works), ...needed];
      open = open.slice(0, works - 1);
    }
    // One turn that holds the whole text may do what several did together.
    for (const turn of needed.length > 1 ? this.job.suspects.slice(0, MOST_SUSPECTS) : [])
      if (await this.works([turn])) return;
    // The best set need not be the one that the halving ended on, and it is the one that is reported.
    for (let at = 0; this.best && at < this.best.turns.length; at++) {
      if (await this.works(this.best.turns.toSpliced(at, 1))) at = -1;
    }
  }

  /** Whether each set with one turn fewer than the best got an answer. */
  isProven(): boolean {
    const turns = this.best?.turns;
    return turns?.every((_, at) => !this.unanswered.has(turns.toSpliced(at, 1).join())) ?? false;
  }
}

function messageOf(search: Search, { answerHas, cancel }: BisectJob, finished: boolean): string {
  const { best, failure, unanswered, tried } = search;
  const quoted = `“${excerpt(answerHas, 60)}”`;
  const stop = cancel?.aborted ? "It was cancelled" : `It reached its limit of ${plural(tried.size, "call")}`;
  const failed = failure === null ? "" : ` ${plural(unanswered.size, "replay")} got no answer: ${failure}`;
  if (!best) return `${finished ? "" : `${stop}. `}No set of turns that was tried gives ${quoted}.${failed}`;
  if (best.turns.length === 0)
    return `The answer holds ${quoted} with no earlier turn at all, so it comes from the front, from this turn or from the model itself.`;
  const set = turnsLabel(toRanges(best.turns));
  if (!finished) return `${stop}. The smallest set so far that gives ${quoted} is ${set}.${failed}`;
  if (!search.isProven()) return `The answer holds ${quoted} with just ${set}, and fewer may do.${failed}`;
  return `The answer holds ${quoted} with just ${set}, and not without ${best.turns.length === 1 ? "it" : "any one of them"}.${failed}`;
}

/** Finds, by replays, a set of earlier turns that gives an answer, and from which none can be left out. */
export async function bisect(given: BisectJob): Promise<BisectResult> {
  const job = { ...given, suspects: sortedUnique(given.suspects).filter((turn) => turn > 0 && turn <= given.earlier) };
  const search = new Search(job);
  let finished = true;
  try {
    const start = await search.findStart();
    if (start) await search.shrink(start);
  } catch (error) {
    if (!(error instanceof OutOfCalls)) throw error;
    finished = false;
  }
  const { best, tried, maxCalls } = search;
  return {
    turns: best?.turns ?? null,
    calls: tried.size,
    maxCalls,
    minimal: finished && search.isProven(),
    request: best?.request ?? null,
    message: messageOf(search, job, finished),
  };
}
