import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { messageOf, UserError } from "@context-lab/core";
import { CHECK_VALUES, type CheckPlan, check, junitError, junitReport, Severity, withSpecs } from "@context-lab/sdk";
import { type Command, InvalidArgumentError, Option } from "commander";
import { collect } from "../arguments.ts";
import { nextSteps } from "../next-steps.ts";
import { type SharedOptions, withSettledLab } from "../options.ts";
import { EXIT, print } from "../output.ts";
import { checkLines } from "../text/check.ts";

interface CheckFlags extends SharedOptions, Partial<CheckPlan> {
  spec?: string[];
  junit?: string;
}

/** `Number` would read an empty text as 0, and accept `0x10`. */
function decimal(text: string): number {
  return /^(\d+\.?\d*|\.\d+)$/.test(text) ? Number(text) : Number.NaN;
}

function collectValid(key: keyof typeof CHECK_VALUES, read: (text: string) => unknown = String) {
  return (text: string, earlier: unknown[] = []): unknown[] => {
    const { data, error } = CHECK_VALUES[key].safeParse(read(text));
    if (error) throw new InvalidArgumentError(`It ${error.issues[0]?.message}.`);
    return [...earlier, data];
  };
}

async function writeReport(path: string, xml: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true })
    .then(() => writeFile(path, xml))
    .catch((error: unknown) => {
      throw new UserError("invalid-input", `The report ${path} cannot be written: ${messageOf(error)}.`);
    });
}

async function checkConversations(ids: string[], flags: CheckFlags): Promise<void> {
  const { expect, expectFile, never, maxTokens, maxCost, ignore, failOn, spec = [], junit } = flags;
  const { result, next } = await withSpecs(spec, { expect, expectFile, never, maxTokens, maxCost, ignore, failOn })
    .then((plan) =>
      withSettledLab(flags, async (lab) => ({ result: await check(lab, ids, plan), next: await nextSteps(lab) })),
    )
    .catch(async (error: unknown) => {
      if (junit !== undefined) await writeReport(junit, junitError(messageOf(error)));
      throw error;
    });
  if (junit !== undefined) await writeReport(junit, junitReport(result, next.link));
  print(flags, { ...result, next: null }, checkLines(result, next));
  if (!result.ok) process.exitCode = EXIT.checkFailed;
}

export function addCheckCommand(program: Command): void {
  program
    .command("check")
    .summary("assert what a model was sent, and list faults")
    .description("assert what a model was sent, list the faults in it, and fail on an error")
    .argument("[conversation...]", "ids, their starts, or latest (default: every conversation in the store)")
    .option("--expect <text>", "some round holds the text, and every later round does", collect)
    .option("--expect-file <file>", "the same for each rule of a file, such as CLAUDE.md", collect)
    .option("--never <text>", "no call has the text, with sub-agents and side calls; it is not printed", collect)
    .option(
      "--max-tokens <n>",
      "no request is larger, with sub-agents and side calls",
      collectValid("maxTokens", decimal),
    )
    .option("--max-cost <usd>", "each conversation cost no more, with all below it", collectValid("maxCost", decimal))
    .option("--ignore <kind>", "leave out the findings of this kind", collectValid("ignore"))
    .option("--spec <file>", "read the same options from a YAML file", collect)
    .option("--junit <file>", "also write a JUnit report")
    .addOption(
      new Option("--fail-on <severity>", "the mildest finding that fails (default: error)").choices(Severity.options),
    )
    .addHelpText("after", "\nEach assertion can be repeated. One that the recording cannot decide fails.")
    .action(checkConversations);
}
