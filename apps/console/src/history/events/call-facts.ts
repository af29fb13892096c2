import type { Conversation, EventOf } from "@context-lab/core";
import type { FileWrite } from "@context-lab/profiles";

/**
 * The milliseconds from a call to its last result, or null. A capture sees a result only with the next request, and a
 * transcript gives all of its events one time. So only a log's times count, and those of a tool that a lab ran.
 */
export function durationOf(
  origin: Conversation["origin"],
  call: EventOf<"tool.call">,
  result: EventOf<"tool.result"> | undefined,
): number | null {
  if (!result || (origin !== "import" && !result.labelled)) return null;
  const elapsed = Date.parse(result.at) - Date.parse(call.at);
  return elapsed > 0 ? elapsed : null;
}

/** The lines that a call's diffs add and remove. A file that is written whole counts for neither: what it held is not known. */
export function changedLines(writes: readonly FileWrite[]): { added: number; removed: number } {
  const diffs = writes.map(({ diff = "" }) => diff).join("\n");
  return { added: diffs.match(/^\+/gm)?.length ?? 0, removed: diffs.match(/^-/gm)?.length ?? 0 };
}
