import { type FoundLog, type ImportResult, percent } from "@context-lab/api";
import { byteSize, plural, UserError } from "@context-lab/core";
import {
  type ContextLab,
  filesAt,
  followLogs,
  type Imported,
  type ImportWatch,
  importAllLogs,
  type LogWatch,
  listLogs,
  runImport,
} from "@context-lab/sdk";
import type { Command } from "commander";
import { nextSteps } from "../next-steps.ts";
import { type SharedOptions, withLab } from "../options.ts";
import { print, progressTeller, say } from "../output.ts";
import { cancelledBySignal } from "../stopping.ts";

interface ImportOptions extends SharedOptions {
  watch?: boolean;
  all?: boolean;
  filter?: string;
}

function newProgress(): ImportWatch["onProgress"] {
  const tell = progressTeller();
  return ({ name, done, total }) => tell(`${name}: ${percent(done / total, 0)} of ${byteSize(total)}`);
}

function lineOf({ id, title, turns }: Imported): string {
  return `${id}  ${title}  (${plural(turns, "turn")})`;
}

function warn(warning: string): void {
  say(`Warning: ${warning}`);
}

async function run(
  lab: ContextLab,
  paths: string[],
  options: ImportOptions,
  cancel: AbortSignal,
): Promise<ImportResult> {
  const { all, filter = "", watch: follow = false } = options;
  const tell = progressTeller();
  const watch: LogWatch = {
    cancel,
    newProgress,
    onCount: (done, total) => tell(`${done} of ${plural(total, "log")}`),
    onFollowing: () => say("Following. Ctrl+C stops."),
    onGrowth: (conversation) => follow && say(lineOf(conversation)),
    onWarning: (warning) => follow && warn(warning),
  };
  if (!all)
    return follow
      ? followLogs(lab, paths, watch)
      : runImport(lab, filesAt(paths), { cancel, onProgress: newProgress() });
  const result = await importAllLogs(lab, { filter, follow }, watch);
  if (!follow) cancel.throwIfAborted();
  return result;
}

async function importPaths(paths: string[], options: ImportOptions): Promise<void> {
  if (Boolean(options.all) === paths.length > 0)
    throw new UserError("invalid-input", "Give either the paths to import, or --all for every log that `logs` lists.");
  if (options.filter !== undefined && !options.all)
    throw new UserError("invalid-input", "--filter chooses among the listed logs, so it needs --all.");
  const cancel = cancelledBySignal(
    new UserError("invalid-input", "The import was cancelled. Logs that were already whole are kept."),
  );
  const { result, steps } = await withLab(options, async (lab) => ({
    result: await run(lab, paths, options, cancel),
    steps: await nextSteps(lab),
  }));
  if (!options.json && !options.watch) result.warnings.forEach(warn);
  const lines = result.conversations.map(lineOf);
  print(options, result, lines.length > 0 ? lines : ["Nothing was imported."]);
  // A script may read an id from each line, so only a terminal gets the next command.
  const [first] = result.conversations;
  if (first && !options.json && process.stdout.isTTY) say(`\nNext: ${steps.command("show", first.id)}`);
}

function linesOfLog({ program, path, name, title, project, modifiedAt, subAgents, conversation }: FoundLog): string[] {
  const notes = [
    project,
    subAgents > 0 && plural(subAgents, "sub-agent"),
    conversation && `imported as ${conversation}`,
  ];
  const facts = [modifiedAt.slice(0, 10), program, title || name, ...notes.filter(Boolean)];
  return [facts.join("  "), `            ${path}`];
}

async function printLogs(options: SharedOptions & { filter?: string }): Promise<void> {
  const logs = await withLab(options, (lab) => listLogs(lab, options.filter));
  print(options, { logs }, logs.length > 0 ? logs.flatMap(linesOfLog) : ["No log was found."]);
}

export function addImportCommand(program: Command): void {
  program
    .command("import")
    .summary("import agents' logs, transcripts and exports")
    .description("import agents' logs, chat transcripts, exchange files, HAR files and exports")
    .argument("[path...]", "files or folders")
    .option("--all", "import every log that `logs` lists")
    .option("--filter <words>", "with --all, only the logs that have these words")
    .option("--watch", "keep following the logs as they grow")
    .action(importPaths);
}

export function addLogsCommand(program: Command): void {
  program
    .command("logs")
    .summary("list the agents' logs on this machine")
    .description("list the logs of Claude Code, Codex, opencode, Gemini CLI and pi on this machine")
    .option("--filter <words>", "only those with these words in their title, project, agent, name or date")
    .action(printLogs);
}
