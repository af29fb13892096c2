import { parseInput, plural, rangeLabel, toRanges } from "@context-lab/core";
import { SoughtText, TraceVerdict, trace } from "@context-lab/sdk";
import type { Command } from "commander";
import { type SharedOptions, withSettledLab } from "../options.ts";
import { print } from "../output.ts";

async function traceFact(id: string, text: string, options: SharedOptions): Promise<void> {
  const sought = parseInput(SoughtText, text, "The text");
  const result = await withSettledLab(options, (lab) => trace(lab, id, sought));
  const lines = TraceVerdict.options.flatMap((wanted) => {
    const numbers = result.requests.flatMap(({ verdict }, at) => (verdict === wanted ? [at + 1] : []));
    return numbers.length > 0 ? [`  ${wanted.padEnd(9)} ${rangeLabel(toRanges(numbers))}`] : [];
  });
  print(options, result, [
    result.reason,
    ...lines,
    ...(result.droppedAt ? [`It dropped out at ${result.droppedAt}.`] : []),
    ...result.near.map(({ text, event }) => `Near it, in event ${event}: ${text}`),
    ...result.elsewhere.map(
      ({ conversation, title, requests }) =>
        `Also in ${plural(requests.length, "request")} of ${conversation}: ${title}`,
    ),
  ]);
}

export function addTraceCommand(program: Command): void {
  program
    .command("trace")
    .description("say where a text entered a conversation, which requests held it, and where it dropped out")
    .argument("<conversation>")
    .argument("<text>")
    .action(traceFact);
}
