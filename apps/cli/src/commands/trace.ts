import { parseInput, rangeLabel, SoughtText, TraceVerdict, toRanges } from "@context-lab/core";
import { trace } from "@context-lab/runtime";
import { type SharedOptions, withSettledRuntime } from "../options.ts";
import { print } from "../output.ts";

export async function traceFact(id: string, text: string, options: SharedOptions): Promise<void> {
  const sought = parseInput(SoughtText, text, "The text");
  const result = await withSettledRuntime(options, (runtime) => trace(runtime, id, sought));
  const lines = TraceVerdict.options.flatMap((wanted) => {
    const numbers = result.requests.flatMap(({ verdict }, at) => (verdict === wanted ? [at + 1] : []));
    return numbers.length > 0 ? [`  ${wanted.padEnd(9)} ${rangeLabel(toRanges(numbers))}`] : [];
  });
  print(options, result, [
    result.reason,
    ...lines,
    ...(result.droppedAt ? [`It dropped out at ${result.droppedAt}.`] : []),
  ]);
}
