import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { excerpt, plural, tourStart, UserError } from "@context-lab/core";
import { planExport, writeExport } from "@context-lab/export";
import { fileOf, importFiles } from "@context-lab/ingest";
import type { Runtime } from "@context-lab/runtime";
import { isLabPath, type Lab, loadLabs, openLab, record, runLab, Staging } from "@context-lab/walkthrough";
import { DIST_FOLDER, LABS_FOLDER, VERSION } from "../installation.ts";
import { withRuntime, withSettledRuntime } from "../options.ts";
import { EXIT, print, say } from "../output.ts";
import { exportInput, printReview, type RedactionOptions, type Reviewed, review } from "../redaction-review.ts";
import { listen } from "../running-server.ts";

export interface WalkthroughOptions extends RedactionOptions {
  out: string;
  gif?: boolean;
}

interface Subject {
  page: string;
  title: string;
  summary: string;
  reviewed?: Reviewed;
}

async function recordTour(
  runtime: Runtime,
  { page, reviewed, ...about }: Subject,
  options: WalkthroughOptions,
): Promise<void> {
  const { redactions = [], warnings = [], kept = "" } = reviewed ?? {};
  const staging = new Staging(options.out);
  process.once("exit", () => staging.discard());
  const server = await listen(runtime, 0);
  try {
    const made = await record({ ...about, url: server.url + page, gif: options.gif ?? false, tell: say }, staging);
    for (const warning of made.warnings) say(warning);
    print(options, { ok: true, ...made, redactions, warnings: [...warnings, ...made.warnings] }, [
      `Recorded ${plural(made.steps, "step")}, ${Math.round(made.seconds)} s.${kept}`,
      ...made.files,
    ]);
  } finally {
    await server.close();
  }
}

function withScratchRuntime(work: (runtime: Runtime) => Promise<void>): Promise<void> {
  const data = mkdtempSync(join(tmpdir(), "context-lab-walkthrough-"));
  process.once("exit", () => rmSync(data, { recursive: true, force: true }));
  return withRuntime({ data }, work);
}

/** The lab plays into a store of its own, so that recording it adds nothing to the user's. */
async function recordLab(lab: Lab, options: WalkthroughOptions): Promise<void> {
  if (options.redact ?? options.keep ?? options.keepSecrets ?? options.review)
    throw new UserError(
      "invalid-input",
      "A lab is recorded as it is written, so the flags for redaction apply only to a conversation. Edit the lab's file instead.",
    );
  await withScratchRuntime(async (runtime) => {
    const { ok, failures, conversations } = (await runLab(runtime, lab)).result;
    const page = tourStart(conversations[0] ?? "", "lab");
    if (ok) return recordTour(runtime, { page, title: lab.title, summary: lab.summary }, options);
    const verdict = `The lab ${lab.name} did not hold, so nothing was recorded. Mend the step or its expectation.`;
    print(options, { ok, files: [], failures }, [...failures, verdict]);
    process.exitCode = EXIT.checkFailed;
  });
}

function recordBookmarks(id: string, labs: readonly Lab[], options: WalkthroughOptions): Promise<void> {
  return withSettledRuntime(options, async (runtime) => {
    await runtime.store.getConversation(id).catch((error: unknown) => {
      if (!(error instanceof UserError) || error.code !== "not-found") throw error;
      throw new UserError(
        "not-found",
        `"${excerpt(id, 60)}" is neither a lab nor a conversation in this store. Give a conversation's id, the path of a lab file, or one of: ${labs.map(({ name }) => name).join(", ")}.`,
      );
    });
    if ((await runtime.store.listBookmarks(id)).length === 0) {
      throw new UserError(
        "invalid-input",
        `The conversation ${id} has no bookmarks to record. Open it in the console, and press b on each round that you want to show.`,
      );
    }
    const input = exportInput(options, { format: "json" });
    const plan = await planExport(runtime, id, input);
    if (options.review) return printReview(plan, options);
    const reviewed = await review(plan, input, options);
    const recordFrom = async (from: Runtime): Promise<void> => {
      const { title } = await from.store.getConversation(id);
      return recordTour(from, { page: tourStart(id, "bookmarks"), title, summary: "", reviewed }, options);
    };
    if (reviewed.redactions.length === 0) return recordFrom(runtime);
    // The console is given a store that never held the secrets, so no part of it can show one.
    const file = await buffer(writeExport(runtime, plan, input, { version: VERSION, distFolder: DIST_FOLDER }));
    return withScratchRuntime(async (copy) => {
      const { store, clock, meter } = copy;
      await importFiles([fileOf("The redacted copy", file)], {
        store,
        now: clock.now(),
        newTally: () => meter.tally(null),
      });
      return recordFrom(copy);
    });
  });
}

export async function walkthrough(name: string, options: WalkthroughOptions): Promise<void> {
  if (!options.out) throw new UserError("invalid-input", "--out is empty. Give it the folder to write to.");
  // Exiting, unlike dying of the signal, closes the browser and removes what is half made.
  process.once("SIGINT", () => process.exit(130)).once("SIGTERM", () => process.exit(143));
  const labs = await loadLabs(LABS_FOLDER);
  const lab = isLabPath(name) ? await openLab(LABS_FOLDER, name) : labs.find((each) => each.name === name);
  return lab ? recordLab(lab, options) : recordBookmarks(name, labs, options);
}
