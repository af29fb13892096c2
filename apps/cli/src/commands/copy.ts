import { plural } from "@context-lab/core";
import { copy } from "@context-lab/sdk";
import type { Command } from "commander";
import { openOptions, type SharedOptions } from "../options.ts";
import { EXIT, print, progressTeller } from "../output.ts";

async function copyStore(options: SharedOptions & { to: string }): Promise<void> {
  const tell = progressTeller();
  const onProgress = (table: string, count: number): void => tell(`${table}: ${plural(count, "row")}`);
  const { rows, problems, copyName } = await copy(openOptions(options), options.to, onProgress);
  const ok = problems.length === 0;
  print(options, { ok, problems, rows }, [
    ...problems,
    `Copied ${plural(rows.conversations ?? 0, "conversation")} and ${plural(rows.requests ?? 0, "request")} to ${copyName}.`,
    ok
      ? "Every row reads back the same, and every hash and reference holds. The original is untouched."
      : `The copy has ${plural(problems.length, "problem")}, which \`verify\` should find in the original too.`,
  ]);
  if (!ok) process.exitCode = EXIT.checkFailed;
}

export function addCopyCommand(program: Command): void {
  program
    .command("copy")
    .summary("copy the whole store into an empty one")
    .description("copy the whole store into an empty one, and verify the copy")
    .requiredOption("--to <url>", "postgres://…, or a data folder")
    .action(copyStore);
}
