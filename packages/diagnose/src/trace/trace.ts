import { heldSummary, heldTurns, inRange, sortedUnique, stepOf, type Trace } from "@context-lab/core";
import type { HistoryText } from "./hits.ts";
import { sentenceOf } from "./sentence.ts";
import { type Judgement, judgeRounds, type Round, wasSent } from "./verdicts.ts";

export type { Round } from "./verdicts.ts";

/** The selection that sends a missed passage again, and otherwise what the request held. */
function remedyFor({ summary, sighting, verdict, passage }: Judgement, history: HistoryText): Trace["remedy"] {
  if (!passage || verdict === "sent" || verdict === "suspect" || sighting.ignoredBefore !== null) return null;
  const { about, event, isReasoning } = passage;
  const step = stepOf(about);
  // Only prompts, steps and signals have a place to go back to, and only in the form in which they were first recorded.
  const hasPlace = about.type === "user.message" || about.type === "signal.received" || step !== null;
  if (!hasPlace || isReasoning || event !== about) return null;

  const { without = [], restore = [] } = sighting.selection ?? {};
  const stillOut = without.filter((seq) => {
    const named = history.events[seq - 1];
    return !named || stepOf(named) !== step;
  });
  const isRevised =
    verdict === "altered" || history.events.some((each) => each.type === "message.revised" && each.of === about.seq);
  const held = heldTurns(sighting.turns);
  const wholeTurn = about.turn < summary.turn && !held.includes(about.turn);
  // A pin does not undo a compaction in the turn's own course.
  const isDropped = history.events.some(
    (each) => "drops" in each && each.turn === about.turn && each.seq <= summary.upTo && inRange(each.drops, about.seq),
  );
  const restored = sortedUnique([
    ...restore,
    ...(isRevised || isDropped || (sighting.keys === null && !wholeTurn) ? [about.seq] : []),
  ]);
  return {
    request: summary.id,
    selection: {
      turns: sortedUnique([...held, ...(about.turn < summary.turn ? [about.turn] : [])]),
      ...heldSummary(sighting),
      ...(stillOut.length > 0 && { without: stillOut }),
      ...(restored.length > 0 && { restore: restored }),
    },
    label:
      verdict === "altered"
        ? `Restore event ${about.seq} and replay`
        : `Put ${wholeTurn ? `turn ${about.turn}` : `event ${about.seq}`} back and replay`,
  };
}

/** Follows a text through a conversation. The sentence and the remedy are about `request`, or else the last round. */
export function traceText(history: HistoryText, rounds: readonly Round[], sought: string, request?: string): Trace {
  const hits = history.find(sought);
  const judgements = judgeRounds(rounds, hits, sought, history.events);
  const named = judgements.findIndex(({ summary }) => summary.id === request);
  const focus = named < 0 ? judgements.length - 1 : named;
  const firstSent = judgements.findIndex(wasSent);
  const dropped = judgements.find((judgement, at) => firstSent >= 0 && at > firstSent && !wasSent(judgement));
  const asked = judgements[focus];
  return {
    events: sortedUnique(hits.map(({ event }) => event.seq)),
    requests: judgements.map(({ summary, verdict }) => ({ id: summary.id, verdict })),
    droppedAt: dropped?.summary.id ?? null,
    reason: sentenceOf(sought, hits, judgements, focus, history.events),
    remedy: asked ? remedyFor(asked, history) : null,
  };
}
