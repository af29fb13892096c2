import { plural } from "@context-lab/core";
import { verify } from "@context-lab/sdk";
import type { Command } from "commander";
import type { SharedOptions } from "../options.ts";
import { EXIT, print } from "../output.ts";

async function verifyStore(options: SharedOptions): Promise<void> {
  const problems = await verify(options);
  const ok = problems.length === 0;
  const verdict = ok ? "Every hash, event number and reference holds." : `${plural(problems.length, "problem")} found.`;
  print(options, { ok, problems }, [...problems, verdict]);
  if (!ok) process.exitCode = EXIT.checkFailed;
}

export function addVerifyCommand(program: Command): void {
  program
    .command("verify")
    .summary("look for damage in the store")
    .description("check every hash, event number and reference in the store")
    .action(verifyStore);
}
