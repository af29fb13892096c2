import { createWriteStream } from "node:fs";
import { mkdir, rename, rm, stat } from "node:fs/promises";
import { dirname, extname, resolve } from "node:path";
import { createInterface } from "node:readline/promises";
import { pipeline } from "node:stream/promises";
import {
  byteSize,
  EXPORT_FORMATS,
  ExportFormat,
  ExportInput,
  messageOf,
  parseInput,
  plural,
  type Redaction,
  systemCode,
  UserError,
} from "@context-lab/core";
import { planExport, reviewOf, toRedact, writeExport } from "@context-lab/export";
import { DIST_FOLDER, VERSION } from "../installation.ts";
import { type SharedOptions, withSettledRuntime } from "../options.ts";
import { print, say } from "../output.ts";

export interface ExportOptions extends SharedOptions {
  out?: string;
  redact?: string[];
  keep?: string[];
  keepSecrets?: boolean;
  trace?: string;
  review?: boolean;
  yes?: boolean;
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

function describe({ id, kind, masked, place, before }: Redaction): string {
  return `  ${id}  ${kind} in ${place}: ${before ? `${before} ` : ""}${masked}`;
}

async function confirm(): Promise<void> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question("Redact these and write the file? [Y/n] ").catch(() => "n");
  terminal.close();
  if (/^\s*n/i.test(answer))
    throw new UserError(
      "invalid-input",
      "Nothing was written. --keep ID leaves one in, and --redact PATTERN adds more.",
    );
}

/** The file appears whole or not at all. */
async function writeWhole(path: string, pieces: AsyncIterable<string>): Promise<number> {
  const partial = `${path}.${process.pid}.part`;
  try {
    await mkdir(dirname(path), { recursive: true });
    await pipeline(pieces, createWriteStream(partial));
    await rename(partial, path);
  } catch (error) {
    await rm(partial, { force: true }).catch(() => undefined);
    if (error instanceof UserError || !/^E[A-Z]+$/.test(systemCode(error))) throw error;
    throw new UserError("invalid-input", `${path} cannot be written: ${messageOf(error)}.`);
  }
  return (await stat(path)).size;
}

export async function exportConversation(id: string, options: ExportOptions): Promise<void> {
  const { out = "", redact: patterns, keep = [], keepSecrets, trace, review, yes, json } = options;
  const format = review ? "json" : formatOf(out);
  const input = parseInput(ExportInput, { format, patterns, keep: keepSecrets ?? keep, trace }, "The export");
  await withSettledRuntime(options, async (runtime) => {
    const plan = await planExport(runtime, id, input);
    const { items, warnings } = reviewOf(plan);
    if (review)
      return print(options, { items, warnings }, [
        items.length > 0 ? "An export would redact:" : "No secret was found.",
        ...items.map(describe),
        ...warnings,
      ]);
    const unknown = keep.find((kept) => !items.some((item) => item.id === kept));
    if (unknown)
      throw new UserError("invalid-input", `--keep ${unknown} names nothing that was found. --review lists the ids.`);

    const going = new Set(toRedact(plan, input.keep).map((found) => found.id));
    const redactions = items.filter((item) => going.has(item.id));
    for (const line of [...(going.size > 0 ? ["To be redacted:"] : []), ...redactions.map(describe), ...warnings])
      say(line);
    if (going.size > 0 && !yes && !json && process.stdin.isTTY && process.stderr.isTTY) await confirm();
    const file = resolve(out);
    const bytes = await writeWhole(
      file,
      writeExport(runtime, plan, input, { version: VERSION, distFolder: DIST_FOLDER }),
    );
    const kept = items.length > going.size ? ` It still holds ${plural(items.length - going.size, "secret")}.` : "";
    print(options, { file, format, bytes, redactions, warnings }, [`Wrote ${file} (${byteSize(bytes)}).${kept}`]);
  });
}
