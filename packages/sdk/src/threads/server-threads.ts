import { join } from "node:path";
import { UserError } from "@context-lab/core";
import type { ContextLab } from "../open.ts";
import { JobProcesses } from "./jobs.ts";
import { type Connect, inProcess, inThread } from "./links.ts";
import type { Place, RunnerSetup, Threads, Watch } from "./messages.ts";
import { Runner } from "./runner.ts";

/** Ending the analysis thread loses what it has kept, so work that nobody waits for gets this long to finish. */
const UNWANTED_MS = 3_000;
/** An analysis thread that was started ahead gives its memory back if nothing is asked of it for this long. */
const UNASKED_MS = 10_000;

/** The threads and job processes of one server. Each starts when it is first needed, and again after it has ended. */
export class ServerThreads implements Threads {
  private readonly lab: ContextLab;
  private readonly setup: RunnerSetup;
  private readonly file: string;
  private readonly lasting = new Map<Place, Runner>();
  private readonly jobs: JobProcesses;
  private unasked: NodeJS.Timeout | undefined;
  private isClosed = false;

  constructor(lab: ContextLab, setup: RunnerSetup, jobHeapMegabytes: number) {
    this.lab = lab;
    this.setup = setup;
    this.file = join(setup.distFolder, "server-worker.js");
    this.jobs = new JobProcesses(
      () => this.start("job", inProcess(this.file, jobHeapMegabytes)),
      () => this.callLasting("upkeep", "recover"),
    );
    // The text of a deleted conversation must leave memory even if nothing is asked again.
    lab.store.onDelete(() => {
      if (this.lasting.get("analysis")?.isUsable) void this.callLasting("analysis", "noticeDeletes");
    });
  }

  private start(part: Place, connect: Connect): Runner {
    if (this.isClosed) throw new UserError("store-unavailable", "The server is stopping.");
    const { store, report, tell } = this.lab;
    const setup = { ...this.setup, seat: { ...this.setup.seat, part } };
    return new Runner(connect, setup, { report, tell, onWrite: () => store.noticeWrite() });
  }

  private thread(place: Place): Runner {
    const known = this.lasting.get(place);
    const runner = known?.isUsable ? known : this.start(place, inThread(this.file));
    this.lasting.set(place, runner);
    return runner;
  }

  /** For work whose failure is no caller's. */
  private async callLasting(place: Place, name: string): Promise<void> {
    try {
      await this.call(place, name, undefined, {});
    } catch (error) {
      if (!this.isClosed) this.lab.report(error);
    }
  }

  /** A diagnosis is shared by its readers and cannot be cancelled for one of them, so its thread is ended instead. */
  private async analyse(name: string, input: unknown, watch: Watch): Promise<unknown> {
    const runner = this.thread("analysis");
    clearTimeout(this.unasked);
    let timer: NodeJS.Timeout | undefined;
    const onCancel = (): void => {
      timer = setInterval(() => runner.worksForNobody && runner.stop(), UNWANTED_MS);
    };
    watch.cancel?.addEventListener("abort", onCancel);
    try {
      return await runner.call(name, input, watch);
    } finally {
      watch.cancel?.removeEventListener("abort", onCancel);
      clearInterval(timer);
    }
  }

  async call(place: Place, name: string, input: unknown, watch: Watch): Promise<unknown> {
    if (place === "job") return this.jobs.call(name, input, watch);
    return place === "analysis" ? this.analyse(name, input, watch) : this.thread(place).call(name, input, watch);
  }

  startAhead(): void {
    // Any use case makes a thread open the store, and this one reads a single row.
    for (const place of ["analysis", "upkeep"] as const) void this.callLasting(place, "noticeDeletes");
    this.unasked = setTimeout(() => this.lasting.get("analysis")?.close(), UNASKED_MS).unref();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([this.jobs.close(), ...[...this.lasting.values()].map((runner) => runner.close())]);
  }
}
