import { type BisectInput, type BisectResult, heldTurns } from "@context-lab/core";
import { type BisectJob, bisect, bisectSelection, defaultMaxCalls } from "@context-lab/diagnose";
import { openRequest } from "@context-lab/inspect";
import { checkCallable, findModel } from "../providers/models.ts";
import { buildReplay, sendReplay } from "../replay.ts";
import type { Runtime } from "../runtime.ts";

export interface BisectWatch extends Pick<BisectJob, "onProgress" | "cancel"> {
  /** Is called before the first replay is sent. */
  onStart?(maxCalls: number, model: string): void;
}

/** Finds the earlier turns that a request's answer depends on. Every replay is saved like any other. */
export async function bisectRequest(
  runtime: Runtime,
  id: string,
  input: BisectInput,
  { onStart, ...watch }: BisectWatch = {},
): Promise<BisectResult> {
  const original = await openRequest(runtime, id);
  const { conversation, turn } = original.summary;
  const { turns, selection } = original.derivation;
  const earlier = Math.max(turn - 1, 0);
  const { answerHas, model, maxCalls = defaultMaxCalls(earlier) } = input;
  const chosen = findModel(runtime, model);
  checkCallable(runtime, chosen);
  const diagnosis = runtime.diagnoses.memo(conversation);
  await diagnosis.sight();
  onStart?.(maxCalls, chosen.name);
  return bisect({
    ...{ ...watch, answerHas, earlier, maxCalls },
    held: heldTurns(turns),
    suspects: diagnosis.history.find(answerHas).map(({ about }) => about.turn),
    replay: async (picked) =>
      sendReplay(
        runtime,
        await buildReplay(runtime, original, { model, selection: bisectSelection(selection, picked) }),
        watch.cancel,
      ),
  });
}
