import { setImmediate as breathe } from "node:timers/promises";
import { ArchiveRecords, excessOfArchive, writeArchive } from "@context-lab/archive";
import { byteSize, type ExportFormat, type ExportInput, LIMITS, UserError } from "@context-lab/core";
import { keptDiagnoses } from "@context-lab/inspect";
import type { Runtime } from "@context-lab/runtime";
import { writeHar } from "./formats/har.ts";
import { writeHtml } from "./formats/html.ts";
import { writeMarkdown } from "./formats/markdown.ts";
import type { ExportSource, ExportWriter } from "./formats/writer.ts";
import { type ExportPlan, redacted } from "./redaction/plan.ts";

export { type ExportPlan, planExport, reviewOf, toRedact } from "./redaction/plan.ts";

async function* writeJson({ archive, version }: ExportSource): AsyncIterable<string> {
  const text = writeArchive(archive, `Context Lab ${version}`);
  if (Buffer.byteLength(text) > LIMITS.importBytes)
    throw new UserError(
      "too-large",
      `The export would be more than the ${byteSize(LIMITS.importBytes)} that import can read. Export it as .har, or fork it at an earlier turn.`,
    );
  const excess = excessOfArchive(text);
  if (excess)
    throw new UserError(
      "too-large",
      `The export ${excess}, so import could not read it. Export it as .har, or fork it at an earlier turn.`,
    );
  yield text;
}

const WRITERS: Record<ExportFormat, ExportWriter> = {
  json: writeJson,
  html: writeHtml,
  md: writeMarkdown,
  har: writeHar,
};

/** Every format is written from the redacted archive, and none from the store. */
export async function* writeExport(
  runtime: Runtime,
  plan: ExportPlan,
  input: ExportInput,
  product: Pick<ExportSource, "version" | "distFolder">,
): AsyncGenerator<string> {
  const { archive, trace } = await redacted(plan, input);
  const store = new ArchiveRecords(archive);
  const { meter, decode, prices } = runtime;
  const inspector = { store, meter, decode, prices, diagnoses: keptDiagnoses(store, breathe) };
  yield* WRITERS[input.format]({
    ...product,
    archive,
    trace,
    inspector,
    id: archive.conversations[0]?.conversation.id ?? "",
  });
}
