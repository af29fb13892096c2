import type { EventOf, RequestSummary } from "@context-lab/core";

/** The window that the agent gave a request, where its log shows one. The compaction that the request led up to counts, or else the last. */
export function agentWindow(
  { usage, upTo }: Pick<RequestSummary, "usage" | "upTo">,
  compactions: readonly EventOf<"history.compacted">[],
): number | undefined {
  const next = compactions.find(({ seq, window }) => window && seq > upTo);
  return usage?.window ?? (next ?? compactions.findLast(({ window }) => window))?.window;
}
