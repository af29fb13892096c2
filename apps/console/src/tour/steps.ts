import type { Bookmark, TourKind } from "@context-lab/api";
import type { LabReport, TourTarget } from "@context-lab/core";

export interface TourStep {
  say: string;
  conversation: string;
  request: string | null;
  trace?: string | undefined;
  tourTargets: TourTarget[];
  /** An expectation of the step that did not hold. */
  failed?: string | undefined;
}

export function labSteps({ steps }: LabReport): TourStep[] {
  return steps.map(({ say, conversation, request, requests, trace, point, checks }) => ({
    ...{ say, conversation, trace },
    request: request ?? requests.at(-1) ?? null,
    tourTargets: point ?? [trace ? "trace" : "prompt", "answer"],
    failed: checks.find(({ ok }) => !ok)?.expected,
  }));
}

export function bookmarkSteps(
  conversation: string,
  bookmarks: readonly Bookmark[],
  replays: ReadonlySet<string>,
): TourStep[] {
  return bookmarks.map(({ note, request, trace }) => {
    const subject: TourTarget[] = replays.has(request)
      ? ["added", "gaps"]
      : trace
        ? ["trace", { inRequest: trace }, "gaps"]
        : ["prompt"];
    return { say: note, conversation, request, trace, tourTargets: [...subject, "answer"] };
  });
}

export function stepAddress(
  kind: TourKind,
  number: number,
  { conversation, request, trace, tourTargets }: TourStep,
): string {
  // Selecting an event scrolls to it, and opens its text.
  const [event] = tourTargets.flatMap((target) =>
    typeof target === "object" && "event" in target ? [String(target.event)] : [],
  );
  const search = {
    tour: kind,
    step: String(number),
    ...(request && { request }),
    ...(trace && { q: trace }),
    ...(event && { event }),
    ...(tourTargets.includes("contents") && { tab: "contents" }),
  };
  return `/c/${conversation}?${new URLSearchParams(search)}`;
}
