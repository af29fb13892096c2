import { BisectInput, parseInput, plural, toRanges, turnsLabel } from "@context-lab/core";
import { bisectRequest } from "@context-lab/runtime";
import { type AccessOptions, type SharedOptions, withSettledRuntime } from "../options.ts";
import { EXIT, print, say } from "../output.ts";

export interface BisectOptions extends SharedOptions, AccessOptions {
  model?: string;
  maxCalls?: number;
}

export async function bisectAnswer(request: string, answerHas: string, options: BisectOptions): Promise<void> {
  const input = parseInput(BisectInput, { answerHas, model: options.model, maxCalls: options.maxCalls }, "The command");
  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"])
    process.once(signal, () => stop.abort(new Error("The bisect was cancelled.")));
  const result = await withSettledRuntime(options, (runtime) =>
    bisectRequest(runtime, request, input, {
      cancel: stop.signal,
      onStart: (maxCalls, model) =>
        say(`This makes at most ${plural(maxCalls, "call")} to ${model}. --max-calls sets that, and Ctrl+C cancels.`),
      onProgress: ({ calls, best }) =>
        say(`Call ${calls}: ${best ? `the smallest set so far is ${turnsLabel(toRanges(best))}` : "no set works yet"}`),
    }),
  );
  print(options, result, [result.message, `It took ${plural(result.calls, "call")}, which are kept as replays.`]);
  if (result.turns === null) process.exitCode = EXIT.checkFailed;
}
