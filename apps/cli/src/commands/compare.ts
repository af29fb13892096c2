import { parseInput } from "@context-lab/core";
import { compare, SoughtText } from "@context-lab/sdk";
import type { Command } from "commander";
import { CONVERSATION_HELP } from "../arguments.ts";
import { nextSteps } from "../next-steps.ts";
import { type SharedOptions, withSettledLab } from "../options.ts";
import { print, terminalWidth } from "../output.ts";
import { comparisonLines } from "../text/comparison.ts";

interface CompareOptions extends SharedOptions {
  trace?: string;
  all?: boolean;
}

const LISTED = 5;

function compareConversations(a: string, b: string, options: CompareOptions): Promise<void> {
  const trace = options.trace === undefined ? undefined : parseInput(SoughtText, options.trace, "--trace");
  return withSettledLab(options, async (lab) => {
    const comparison = await compare(lab, a, b, { trace });
    const room = { width: terminalWidth(), most: options.all ? Number.POSITIVE_INFINITY : LISTED };
    print(options, comparison, comparisonLines(comparison, await nextSteps(lab), room));
  });
}

export function addCompareCommand(program: Command): void {
  program
    .command("compare")
    .summary("show how two runs differ")
    .description("show where two conversations part, and how their losses, instructions, rules, tools and cost differ")
    .argument("<a>", CONVERSATION_HELP)
    .argument("<b>", "the other one")
    .option("--trace <text>", "also follow this text through both")
    .option("--all", `list everything whole, and not just the first ${LISTED} of each list`)
    .action(compareConversations);
}
