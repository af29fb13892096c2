import { plural } from "@context-lab/core";
import { labInfo, loadLabs, openLab, runLab } from "@context-lab/sdk";
import type { Command } from "commander";
import { type SharedOptions, withLab } from "../options.ts";
import { EXIT, print } from "../output.ts";
import { SETUP } from "../setup.ts";

async function listLabs(options: SharedOptions): Promise<void> {
  const items = (await loadLabs(SETUP.fixturesFolder)).map(labInfo);
  const width = Math.max(...items.map(({ name }) => name.length));
  print(
    options,
    { items, next: null },
    items.map(({ name, summary }) => `${name.padEnd(width)}  ${summary}`),
  );
}

async function runNamedLab(name: string, options: SharedOptions): Promise<void> {
  const script = await openLab(SETUP.fixturesFolder, name);
  const { result, report } = await withLab(options, (lab) => runLab(lab, script));
  const steps = report.steps.flatMap(({ say, checks }, index) => [
    `${index + 1}. ${say}`,
    ...checks.map(
      ({ ok, expected, found }) => `   ${ok ? "ok    " : "FAILED"} ${expected}${found ? `, but found “${found}”` : ""}`,
    ),
  ]);
  const verdict = result.ok ? "The lab passed." : `${plural(result.failures.length, "check")} failed.`;
  print(options, result, [...steps, `${verdict} It played into ${result.conversations.join(", ")}.`]);
  if (!result.ok) process.exitCode = EXIT.checkFailed;
}

export function addLabCommand(program: Command): void {
  const lab = program.command("lab").description("scripted scenarios that check themselves");
  lab.command("list").description("list the labs").action(listLabs);
  lab
    .command("run")
    .description("run a lab without a browser")
    .argument("<name>", "a lab's name, or the path of a lab file")
    .action(runNamedLab);
}
