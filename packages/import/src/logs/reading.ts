import { createHash, hash } from "node:crypto";
import { type Event, plural, type Range, UserError } from "@context-lab/core";
import { type Json, textOr } from "@context-lab/formats";
import { LoggedRequests } from "@context-lab/history";
import type { LogReader } from "@context-lab/profiles";
import { type LogMark, newId } from "@context-lab/store";
import type { ImportContext, ImportFile } from "../importer.ts";
import { historySizer, type SizedHistory } from "../sized-history.ts";
import { FilesBeside } from "./beside.ts";
import type { LogLine, OnRead } from "./lines.ts";
import { afterLookAhead } from "./look-ahead.ts";
import { Digest } from "./resume.ts";
import { ResumedHistory } from "./resumed-history.ts";
import { sampledCounter } from "./sampled-counter.ts";
import type { LogJob } from "./threads.ts";

/** Each batch is one transaction, so these bound both the memory and how long others wait. */
const BATCH_CHARS = 1_000_000;
const BATCH_EVENTS = 1000;
/** A short record may stand for a request of megabytes, so a batch holds only so many. */
const BATCH_REQUESTS = 20;

/** What the store has of the log's start. */
export interface StoredStart {
  marks: readonly LogMark[];
  /** The type of each event. */
  types: readonly string[];
  events(range: Range): Promise<Event[]>;
}

export interface Batch {
  history: SizedHistory;
  /** The places that a later import needs, and last the place that this batch reaches. */
  marks: LogMark[];
}

function keyHash(text: string): string {
  return hash("sha256", text, "base64").slice(0, 22);
}

/**
 * One reading of a log, which can go on when the log has grown. Where an earlier import wrote out what waited, or met an undo,
 * this does the same, and so gives the same events.
 */
export class LogReading {
  readonly history: ResumedHistory;
  readonly reader: LogReader;
  readonly job: LogJob;
  /** The records that were read before do not give the events that were stored of them. */
  hasDiverged = false;
  private readonly beside: FilesBeside;
  private readonly sized: ReturnType<typeof historySizer>;
  private readonly digest = new Digest();
  private readonly problems = new Map<string, { line: number; count: number }>();
  private kept: LogMark[] = [];
  private stored: StoredStart | undefined;
  private line = 0;
  /** What is wrong with a line is told only once another follows, since a running agent may still be writing it. */
  private doubt: string | undefined;
  private isNew = true;

  constructor(job: LogJob, context: ImportContext) {
    this.job = job;
    this.sized = historySizer(job.kind.format, sampledCounter(context.newTally().count), job.kind.formats);
    const warn = (problem: string): void => this.warn(problem);
    const at = context.now.toISOString();
    const { format, recordsRequests } = job.kind;
    this.history = new ResumedHistory(
      at,
      () => warn("a tool result has no call; requests hold it as marked text"),
      recordsRequests && new LoggedRequests(at, { format, hash: keyHash, newId: () => newId("r") }),
    );
    this.beside = new FilesBeside(job.file.path, warn);
    this.reader = job.kind.open({
      history: this.history,
      beside: this.beside,
      newHash: () => createHash("sha256"),
      warn,
    });
  }

  private warn(problem: string): void {
    if (!this.isNew) return;
    const { line, count } = this.problems.get(problem) ?? { line: this.line, count: 0 };
    this.problems.set(problem, { line, count: count + 1 });
  }

  /** Gives each warning once. */
  takeWarnings(): string[] {
    const problems = [...this.problems];
    this.problems.clear();
    return problems.map(
      ([problem, { line, count }]) =>
        `line ${line}: ${problem}${count > 1 ? ` (and so in ${plural(count - 1, "more line")})` : ""}`,
    );
  }

  isAt(mark: LogMark | undefined): boolean {
    return mark?.digest === this.digest.value && mark.events === this.history.length;
  }

  /** The batches that follow what is `stored`. */
  async fromStart(context: ImportContext, stored?: StoredStart): Promise<AsyncGenerator<Batch>> {
    const { job, reader } = this;
    const marks = stored?.marks ?? [];
    this.stored = stored;
    this.kept = marks.filter(({ flushed, undo }) => flushed || undo);
    this.history.resume(stored?.types ?? []);
    // The reader may see no more than it saw when the first events were stored, or it would give others.
    const most = marks[0]?.records ?? Number.POSITIVE_INFINITY;
    const lines = job.lines(progressOf(job.file, context));
    return this.batches(await afterLookAhead(lines, reader, most, context.follows !== undefined), context);
  }

  /** The batches of what the log has gained since the last batch. Null where its file has not simply grown. */
  async fromHere(grown: ImportFile, context: ImportContext): Promise<AsyncGenerator<Batch> | null> {
    const lines = await this.job.more?.(grown, progressOf(grown, context));
    this.stored = undefined;
    return lines ? this.batches(lines, context) : null;
  }

  private async *batches(lines: AsyncIterable<LogLine>, { cancel, follows }: ImportContext): AsyncGenerator<Batch> {
    const { history, digest, stored } = this;
    const earlier = groupedByRecords(stored?.marks ?? []);
    const last = stored?.marks.at(-1);
    const resumesAt = last?.records ?? 0;
    let chars = 0;
    let taken = history.length;
    for await (const { line, text, record, problem } of lines) {
      cancel?.throwIfAborted();
      // A line that was half written comes again.
      if (this.doubt && line !== this.line) this.warn(this.doubt);
      this.line = line;
      this.isNew = digest.records >= resumesAt;
      this.doubt = problem;
      if (!record) continue;
      if (this.isNew && this.job.kind.mayBeUndone?.(record)) this.kept.push({ ...this.mark(false), undo: "possible" });
      digest.add(text);
      chars += text.length + this.read(record);
      for (const { flushed, undo, events } of earlier.get(digest.records) ?? []) {
        if (flushed) history.flush();
        if (stored && undo === "happened") await history.abandonUpTo(events, stored.events);
      }
      this.hasDiverged = digest.records === resumesAt && history.length !== last?.events;
      if (this.hasDiverged) return;
      // Nothing is stored of a log until it has shown a message.
      const isFull =
        chars >= BATCH_CHARS || history.length - taken >= BATCH_EVENTS || history.loggedSinceTaken >= BATCH_REQUESTS;
      if (digest.records !== resumesAt && (!isFull || !history.hasMessages)) continue;
      const batch = await this.take(false, digest.records <= resumesAt);
      this.hasDiverged = !history.agreesWithStore(batch.history);
      if (this.hasDiverged) return;
      if (digest.records > resumesAt) yield batch;
      chars = 0;
      taken = history.length;
    }
    if (this.doubt && !follows) this.warn(this.doubt);
    const flushed = !(follows && history.isMidReply);
    if (flushed) history.flush();
    if (history.hasMessages) yield this.take(flushed, false);
  }

  /** Returns how many bytes it read of files beside the log. */
  private read(record: Json): number {
    const before = this.beside.bytes;
    const time = new Date(textOr(record.timestamp));
    if (!Number.isNaN(time.getTime())) {
      this.history.builder.at = time.toISOString();
      this.history.openedAt ||= this.history.builder.at;
    } else if (record.timestamp) this.warn("its timestamp cannot be read, so it has the time of the record before");
    try {
      this.reader.read(record);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      this.warn(`${error.message}, so the record was passed over`);
    }
    return this.beside.bytes - before;
  }

  private mark(flushed: boolean): LogMark {
    return { records: this.digest.records, digest: this.digest.value, events: this.history.length, flushed };
  }

  private async take(flushed: boolean, isStored: boolean): Promise<Batch> {
    const history = await this.sized(this.history.take(), isStored);
    const mark = this.mark(flushed);
    const marks = [...this.kept.filter(({ records, undo }) => records < mark.records || undo), mark];
    if (flushed) this.kept = marks;
    return { history, marks };
  }
}

function progressOf({ name, size }: ImportFile, { onProgress }: ImportContext): OnRead {
  return (done) => onProgress?.({ name, done, total: size });
}

function groupedByRecords(marks: readonly LogMark[]): Map<number, LogMark[]> {
  const groups = new Map<number, LogMark[]>();
  for (const mark of marks) groups.set(mark.records, [...(groups.get(mark.records) ?? []), mark]);
  return groups;
}
