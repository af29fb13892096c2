import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { foldFindings, listLosses, SoughtText, sortFamilies, topFamilies } from "@context-lab/analysis";
import { newRun, runKey } from "@context-lab/capture";
import { allPages, parseInput, UserError } from "@context-lab/core";
import { filesAt } from "@context-lab/import";
import { explainDiskFault, isPostgresUrl } from "@context-lab/store";
import { z } from "zod";
import { type CheckResult, check, checkOfNothing, failsOn } from "../check.ts";
import { runImport } from "../imports.ts";
import type { Installed } from "../installed.ts";
import { type ContextLab, wire } from "../open.ts";
import { traceAt } from "../tracing.ts";
import { giveUpIfLocked, giveUpUnawaited } from "../unless-locked.ts";
import type { Conversation, Lab } from "./declarations.ts";
import { ANY_LAB, NoLatest, OwnConversations } from "./own-conversations.ts";
import { startRecording } from "./recording.ts";

const Name = z.string().min(1, "is empty");
const Names = z.preprocess((given) => (typeof given === "string" ? [given] : given), z.array(Name).min(1, "is empty"));

export const OpenOptions = z.strictObject({
  data: Name.refine((data) => !isPostgresUrl(data), "takes a folder; give a database's URL as databaseUrl").optional(),
  databaseUrl: Name.refine(isPostgresUrl, "must begin with postgres:// or postgresql://").optional(),
});

export const TraceOptions = z.strictObject({ request: z.union([Name, z.int().min(1)]).optional() });

/** A test that names a folder must not write to a database that the environment happens to name. */
function placeOf(options: unknown, { environment }: Installed): z.infer<typeof OpenOptions> {
  const { data, databaseUrl } = parseInput(OpenOptions, options, "The argument of open");
  return {
    data: data ?? environment.CONTEXT_LAB_DATA,
    databaseUrl: databaseUrl ?? (data ? undefined : environment.CONTEXT_LAB_DATABASE_URL),
  };
}

async function listTop({ store }: ContextLab): Promise<Conversation[]> {
  const newestFirst = (await allPages((after) => store.listConversations({ after }))).reverse();
  return sortFamilies(topFamilies(newestFirst), { sort: "active" }).map(
    ({ conversation: { id, title, turns }, activeAt, below }) => ({
      id,
      title,
      turns,
      activeAt,
      children: below.map((child) => child.id),
    }),
  );
}

/** A line for each reason why a check has failed. A test runner prints them, and they may quote what a model wrote. */
function failuresOf({ assertions, items, failOn }: CheckResult): string[] {
  const findings = foldFindings(items.filter((finding) => failsOn(failOn, finding)));
  return [
    ...assertions.filter(({ ok }) => !ok).map(({ name, message }) => `${name}: ${message}`),
    ...findings.map(([{ severity, kind, message }]) => `${severity} ${kind}: ${message}`),
  ].map((line) => line.replace(/\p{Cc}+/gu, " "));
}

/** Opens a store for a program of the user's. It prints nothing, and has no timer or handle that keeps the process alive. */
export async function openLibrary(installed: Installed, options: unknown = {}): Promise<Lab> {
  /** The faults that no caller was waiting for. `close` throws the first. */
  const faults: unknown[] = [];
  const reporter = { report: (error: unknown): void => void faults.push(error), tell: (): void => undefined };
  // Recovery is left to the reads, since it would wait for the store's lock.
  const lab = await wire({ ...installed, ...reporter, ...placeOf(options, installed) });
  const uses = new Set<Promise<unknown>>();
  let closing: Promise<void> | null = null;

  const isInUse = (): boolean => uses.size > 0 || closing !== null;

  function requireOpen(): void {
    if (closing) throw new UserError("invalid-input", "This lab is closed. Call open() for another.");
  }

  const run = newRun();
  const own = await OwnConversations.open(lab.store, run).catch(async (error: unknown) => {
    await lab.close();
    throw error;
  });
  const recording = startRecording(lab, {
    runs: [run, ANY_LAB],
    requireOpen,
    isInUse,
    onUnread({ host }) {
      own.unreadHost = host;
    },
  });
  const fixtureFetch: typeof fetch = (input, init) => using(() => recording.fixtureFetch(input, init));

  /** The store stays open until `work` has ended. */
  async function using<T>(work: () => Promise<T>): Promise<T> {
    requireOpen();
    // A read saves derived data without waiting for it. That write must end before the caller goes on, or a command that
    // the caller runs synchronously would wait for a lock that this process cannot release.
    const use = work().finally(() => yieldToEventLoop());
    uses.add(use);
    try {
      return await use;
    } catch (error) {
      throw explainDiskFault(error);
    } finally {
      uses.delete(use);
      giveUpUnawaited(lab.store, isInUse).catch(() => undefined);
    }
  }

  /** Every call that was made before, by any process, is in a conversation when `work` begins. */
  function settled<T>(work: () => Promise<T>): Promise<T> {
    return using(async () => {
      await recording.saved();
      await lab.recover();
      await lab.stitcher.catchUp();
      return work();
    });
  }

  async function finish(): Promise<void> {
    await Promise.allSettled(uses);
    await recording.close();
    // While another process holds the lock, the calls stay in the spool, for whoever opens the store next.
    await giveUpIfLocked(lab.store, lab.stitcher.catchUp()).catch(reporter.report);
    await giveUpIfLocked(lab.store, lab.close());
    if (faults.length > 0) throw explainDiskFault(faults[0]);
  }

  return {
    // A test that takes a `fetch` means to record, and must fail if its agent then never calls it.
    get fetch() {
      own.isReader = false;
      return recording.fetch;
    },
    get fixtureFetch() {
      own.isReader = false;
      return fixtureFetch;
    },
    async trace(conversation, text, given = {}) {
      const name = parseInput(Name, conversation, "The conversation");
      const sought = parseInput(SoughtText, text, "The text");
      const { request } = parseInput(TraceOptions, given, "The third argument of trace");
      return settled(async () => (await traceAt(lab, await own.resolve(name), sought, request)).result);
    },
    async check(conversations, options) {
      const names = parseInput(Names, conversations, "The conversation");
      return settled(async () => {
        const result = await Promise.all(names.map((name) => own.narrow(name))).then(
          (narrowed) => check(lab, narrowed, options),
          (error: unknown) =>
            error instanceof NoLatest ? checkOfNothing(lab, error.message, options) : Promise.reject(error),
        );
        return { ...result, message: failuresOf(result).join("\n") };
      });
    },
    async losses(conversation) {
      const name = parseInput(Name, conversation, "The conversation");
      const losses = await settled(async () => listLosses(lab, await own.resolve(name)));
      return losses.map(({ kind, text, event, turn, request, later }) => ({ kind, text, event, turn, request, later }));
    },
    list: () => settled(() => listTop(lab)),
    async import(paths) {
      own.isReader = false;
      const files = filesAt(parseInput(Names, paths, "The path"));
      const result = await settled(() => runImport(lab, files, { lookupKey: runKey(ANY_LAB) }));
      own.addImported(result.conversations);
      return result;
    },
    close() {
      if (closing) return closing.catch(() => undefined);
      closing = finish();
      return closing;
    },
  };
}
