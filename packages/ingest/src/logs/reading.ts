import { plural, UserError } from "@context-lab/core";
import type { LogMark } from "@context-lab/store";
import { textOr } from "@context-lab/wire";
import type { ImportContext } from "../importer.ts";
import type { LogReader } from "./reader.ts";
import { Digest } from "./resume.ts";
import { type Batch, Sizer } from "./sizes.ts";
import type { LogJob } from "./threads.ts";
import { LogTimeline } from "./timeline.ts";

/** Each batch is one transaction, so this bounds both the memory and how long others wait. */
const BATCH_CHARS = 1_000_000;

/** One pass over a log. Where an earlier import wrote out what waited, this does the same, and so gives the same events. */
export class LogReading {
  readonly timeline: LogTimeline;
  readonly reader: LogReader;
  private readonly job: LogJob;
  private readonly context: ImportContext;
  private readonly problems = new Map<string, { line: number; count: number }>();
  private line = 0;
  private isNew = true;

  constructor(job: LogJob, context: ImportContext) {
    this.job = job;
    this.context = context;
    const warn = (problem: string): void => this.warn(problem);
    this.timeline = new LogTimeline(context.now.toISOString(), warn);
    this.reader = job.kind.open({ timeline: this.timeline, warn });
  }

  private warn(problem: string): void {
    if (!this.isNew) return;
    const { line, count } = this.problems.get(problem) ?? { line: this.line, count: 0 };
    this.problems.set(problem, { line, count: count + 1 });
  }

  get warnings(): string[] {
    return [...this.problems].map(
      ([problem, { line, count }]) =>
        `line ${line}: ${problem}${count > 1 ? ` (and so in ${plural(count - 1, "more line")})` : ""}`,
    );
  }

  /** The batches that follow the last of `earlier`, each with the place that it reaches. */
  async *batches(earlier: readonly LogMark[]): AsyncGenerator<{ batch: Batch; mark: LogMark }> {
    const { timeline, reader, job, context } = this;
    const [digest, sizer] = [new Digest(), new Sizer(job.kind.format, context.newTally)];
    const flushes = new Set(earlier.flatMap(({ records, flushed }) => (flushed ? [records] : [])));
    const resumesAt = earlier.at(-1)?.records ?? 0;
    const take = async (flushed: boolean): Promise<{ batch: Batch; mark: LogMark }> => ({
      batch: await sizer.batchOf(timeline.entries.splice(0)),
      mark: { records: digest.records, digest: digest.value, events: timeline.events, flushed },
    });
    const onRead = (done: number): void => context.onProgress?.({ name: job.file.name, done, total: job.file.size });
    let chars = 0;
    // What is wrong with a line is told only once another follows, since a running agent may still be writing it.
    let doubt: string | undefined;
    for await (const { line, text, record, problem } of job.lines(onRead)) {
      context.cancel?.throwIfAborted();
      if (doubt) this.warn(doubt);
      [this.line, this.isNew] = [line, digest.records >= resumesAt];
      doubt = problem;
      if (!record) continue;
      digest.add(text);
      const time = new Date(textOr(record.timestamp));
      if (!Number.isNaN(time.getTime())) timeline.at = time.toISOString();
      else if (record.timestamp) this.warn("its timestamp cannot be read, so it has the time of the record before");
      try {
        reader.read(record);
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        this.warn(`${error.message}, so the record was passed over`);
      }
      if (flushes.has(digest.records)) timeline.flush();
      chars += text.length;
      // Nothing is stored of a log until it has shown a message.
      if (digest.records !== resumesAt && (chars < BATCH_CHARS || !timeline.hasMessages)) continue;
      const taken = await take(false);
      if (digest.records > resumesAt) yield taken;
      chars = 0;
    }
    if (doubt && !context.follows) this.warn(doubt);
    const flushed = !(context.follows && timeline.isMidReply);
    if (flushed) timeline.flush();
    if (timeline.hasMessages) yield take(flushed);
  }
}
