import { createWriteStream } from "node:fs";
import { mkdir, rename, rm, stat } from "node:fs/promises";
import { dirname, extname, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { EXPORT_FORMATS, ExportFormat, exportStatus } from "@context-lab/api";
import { byteSize, messageOf, systemCode, UserError } from "@context-lab/core";
import { type OnExportProgress, planExport, resolveConversation, writeExport } from "@context-lab/sdk";
import type { Command } from "commander";
import { CONVERSATION_HELP, collect } from "../arguments.ts";
import { withSettledLab } from "../options.ts";
import { print, progressTeller } from "../output.ts";
import { exportInput, printReview, type RedactionOptions, review } from "../redaction-review.ts";
import { cancelledBySignal } from "../stopping.ts";

interface ExportOptions extends RedactionOptions {
  out?: string;
  trace?: string;
}

function formatOf(out: string | undefined): ExportFormat {
  const format = ExportFormat.safeParse(
    extname(out ?? "")
      .slice(1)
      .toLowerCase(),
  ).data;
  if (format) return format;
  throw new UserError(
    "invalid-input",
    `Give --out a file name that ends in ${EXPORT_FORMATS.map((each) => `.${each}`).join(", ")}. The ending chooses the format.`,
  );
}

/**
 * The file appears whole or not at all. Until the first piece is ready there is nothing to clean up, so Ctrl+C is left to end
 * the process, which it does even in the middle of a long search.
 */
async function writeWhole(path: string, pieces: AsyncGenerator<string>): Promise<number> {
  const partial = `${path}.${process.pid}.part`;
  const first = await pieces.next();
  async function* all(): AsyncGenerator<string> {
    if (!first.done) yield first.value;
    yield* pieces;
  }
  const signal = cancelledBySignal(new UserError("invalid-input", "The export was cancelled. Nothing was written."));
  try {
    await mkdir(dirname(path), { recursive: true });
    await pipeline(all(), createWriteStream(partial), { signal });
    await rename(partial, path);
  } catch (error) {
    await rm(partial, { force: true }).catch(() => undefined);
    signal.throwIfAborted();
    if (error instanceof UserError || !/^E[A-Z]+$/.test(systemCode(error))) throw error;
    throw new UserError("invalid-input", `${path} cannot be written: ${messageOf(error)}.`);
  }
  return (await stat(path)).size;
}

async function exportConversation(given: string, options: ExportOptions): Promise<void> {
  const { out = "", trace } = options;
  const format = options.review ? "json" : formatOf(out);
  const input = exportInput(options, { format, trace });
  await withSettledLab(options, async (lab) => {
    const tell = progressTeller();
    const onProgress: OnExportProgress = (stage, done, total) => tell(exportStatus({ stage, done, total }));
    const plan = await planExport(lab, await resolveConversation(lab.store, given), input, onProgress);
    if (options.review) return printReview(plan, options);
    const { redactions, warnings, kept } = await review(plan, input, options);
    const file = resolve(out);
    const bytes = await writeWhole(file, writeExport(lab, plan, input, onProgress));
    print(options, { file, format, bytes, redactions, warnings }, [`Wrote ${file} (${byteSize(bytes)}).${kept}`]);
  });
}

export function addExportCommand(program: Command): void {
  program
    .command("export")
    .summary("write a conversation to one redacted file")
    .description("write a conversation to one file, with its secrets redacted")
    .argument("<conversation>", CONVERSATION_HELP)
    .option("--out <file>", "by its ending: .json (for import), .html (the console), .md (a report) or .har")
    .option("--redact <pattern>", "also redact what this regular expression matches; can be repeated", collect)
    .option("--review", "only list what would be redacted")
    .option("--keep <id>", "leave this found secret in; can be repeated", collect)
    .option("--keep-secrets", "leave every found secret in")
    .option("--trace <text>", "trace this text in the report or the page")
    .option("--yes", "do not ask before redacting")
    .action(exportConversation);
}
