import { plural } from "@context-lab/core";
import { check, type Finding, foldFindings, Severity } from "@context-lab/sdk";
import { type Command, Option } from "commander";
import { type SharedOptions, withSettledLab } from "../options.ts";
import { EXIT, print } from "../output.ts";

interface CheckOptions extends SharedOptions {
  failOn: Severity;
}

function linesOf([{ severity, kind, cause, message, evidence, remedy, link }, ...repeats]: [
  Finding,
  ...Finding[],
]): string[] {
  const again = repeats.length > 0 ? ` (and ${repeats.length} more like it)` : "";
  return [
    `${severity} ${kind}${cause ? `, ${cause}` : ""}${again}`,
    `  ${message}`,
    `  Evidence: ${evidence}`,
    `  Remedy: ${remedy}`,
    `  In the console: ${link}`,
  ];
}

async function checkConversations(ids: string[], options: CheckOptions): Promise<void> {
  const { ok, findings } = await withSettledLab(options, (lab) => check(lab, ids, options.failOn));
  const items = findings.flat();
  const counts = Severity.options.map((wanted) =>
    plural(items.filter(({ severity }) => severity === wanted).length, wanted === "info" ? "note" : wanted),
  );
  print(options, { ok, items, next: null }, [
    ...findings.flatMap(foldFindings).flatMap(linesOf),
    `${counts.join(", ")} in ${plural(findings.length, "conversation")}.`,
  ]);
  if (!ok) process.exitCode = EXIT.checkFailed;
}

export function addCheckCommand(program: Command): void {
  program
    .command("check")
    .description("list the faults in what a model was sent, and fail on an error")
    .argument("[conversation...]", "ids (default: every conversation in the store)")
    .addOption(
      new Option("--fail-on <severity>", "the mildest finding that fails").choices(Severity.options).default("error"),
    )
    .action(checkConversations);
}
