import { excerpt, textOf, turnsLabel } from "@context-lab/core";
import { compactionIn } from "@context-lab/formats";
import type { DetectorInput, Fault } from "./detector.ts";

const COMPACTION_REMEDY =
  "The Lost tab lists what is gone, and a trace follows any other fact. Keep what must survive outside the part that is summarised.";

/** A summary that the agent put in, or one that the provider wrote. */
export function compactions({ view, previous, events, fresh }: DetectorInput): Fault[] {
  const since = events.slice(previous?.summary.upTo ?? 0, view.summary.upTo);
  const byAgent = since.flatMap((event): Fault[] => {
    if (event.type !== "history.compacted") return [];
    const turns = { from: events[event.drops.from - 1]?.turn ?? 0, to: events[event.drops.to - 1]?.turn ?? 0 };
    const text = textOf(event.parts);
    // Until its reply replaced the history, nothing told such a call from a person's turn.
    const round = events.find((each) => each.type === "request.saved" && event.requests?.includes(each.request));
    const origin = round
      ? ` Turn ${round.turn} was the call that wrote it, so that turn's prompt may be the agent's own and not a person's.`
      : "";
    return [
      {
        kind: "compaction",
        subject: event.seq,
        events: [event.seq],
        message: `A summary took the place of events ${event.drops.from}–${event.drops.to} (${turnsLabel([turns])}).${text ? "" : " It is encrypted, so what it holds is unknown."}${origin}`,
        evidence: text ? `“${excerpt(text, 200)}”` : "The compaction item has no readable text",
        remedy: COMPACTION_REMEDY,
      },
    ];
  });
  const byProvider = fresh.flatMap(({ block, traced }): Fault[] => {
    const compaction = compactionIn(block);
    if (!compaction || byAgent.some((fault) => fault.subject === traced.events[0])) return [];
    return [
      {
        kind: "compaction",
        subject: traced.events[0],
        events: traced.events,
        message: "The provider compacted the conversation, and ignores all that stands before its summary.",
        evidence: compaction.summary
          ? `“${excerpt(compaction.summary, 200)}”`
          : "The summary is encrypted, so what it holds is unknown",
        remedy: COMPACTION_REMEDY,
      },
    ];
  });
  return [...byAgent, ...byProvider];
}
