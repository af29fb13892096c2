import { type BreakCause, excerpt, heldTurns, inRange, plural, textOf, toRanges, turnsLabel } from "@context-lab/core";
import { recordOr, textOr } from "@context-lab/wire";
import type { Fault, Scene } from "./detector.ts";

/** The turns that the request before held, its own included, and this one does not. */
export function droppedTurns({ view, previous, events }: Scene): Fault[] {
  if (!previous) return [];
  const before = new Set([...heldTurns(previous.derivation.turns), previous.summary.turn]);
  const gone = view.derivation.turns.filter(({ state }) => state === "left-out");
  const dropped = [...before].filter((turn) => gone.some((range) => inRange(range, turn)));
  const [first] = dropped;
  if (first === undefined) return [];
  const prompt = previous.blocks
    .map(({ traced }) => events[(traced.events[0] ?? 0) - 1])
    .find((event) => event?.turn === first && event.type === "user.message");
  return [
    {
      kind: "dropped-turn",
      events: prompt ? [prompt.seq] : [],
      message: `This request drops ${turnsLabel(toRanges(dropped))}: ${gone.find((range) => inRange(range, first))?.reason}.`,
      evidence:
        prompt && "parts" in prompt
          ? `Turn ${first} began “${excerpt(textOf(prompt.parts), 120)}”`
          : `The request before held turn ${first}`,
      remedy: "If the model still needs what was said there, pin that turn, or carry the fact forward.",
    },
  ];
}

const COMPACTION_REMEDY =
  "Trace a rule or a fact to see whether it survived. Keep what must survive outside the part that is summarised.";

/** A summary that the agent put in, or one that the provider wrote. */
export function compactions({ view, previous, events, fresh }: Scene): Fault[] {
  const since = events.slice(previous?.summary.upTo ?? 0, view.summary.upTo);
  const byAgent = since.flatMap((event): Fault[] => {
    if (event.type !== "history.compacted") return [];
    const turns = { from: events[event.drops.from - 1]?.turn ?? 0, to: events[event.drops.to - 1]?.turn ?? 0 };
    const text = textOf(event.parts);
    return [
      {
        kind: "compaction",
        subject: event.seq,
        events: [event.seq],
        message: `A summary took the place of events ${event.drops.from}–${event.drops.to} (${turnsLabel([turns])}).${text ? "" : " It is encrypted, so what it holds is unknown."}`,
        evidence: text ? `“${excerpt(text, 200)}”` : "The compaction item has no readable text",
        remedy: COMPACTION_REMEDY,
      },
    ];
  });
  const byProvider = fresh.flatMap(({ block, traced }): Fault[] => {
    const value = block.kind === "opaque" ? recordOr(block.native.value) : {};
    if (value.type !== "compaction" || byAgent.some((fault) => fault.subject === traced.events[0])) return [];
    return [
      {
        kind: "compaction",
        subject: traced.events[0],
        events: traced.events,
        message: "The provider compacted the conversation, and ignores all that stands before its summary.",
        evidence: textOr(value.content)
          ? `“${excerpt(textOr(value.content), 200)}”`
          : "The summary is encrypted, so what it holds is unknown",
        remedy: COMPACTION_REMEDY,
      },
    ];
  });
  return [...byAgent, ...byProvider];
}

const BREAK_REMEDIES: Record<BreakCause, string> = {
  "system-changed": "Keep the system prompt fixed, and put what changes at the end of the request.",
  "tools-changed": "Declare every tool from the start, and limit the choice some other way.",
  "tools-reordered": "Sort the tools by name.",
  "keys-reordered": "Serialise with a fixed key order, or send back the text that you received.",
  "history-edited": "Leave earlier messages as they were sent. Where you must edit them, do many at once.",
  "history-dropped": "Move the window in strides, so that its start stays put for several turns.",
  "model-changed": "Keep one model for a conversation.",
  "settings-changed": "Keep that setting the same for a conversation.",
  expired: "Ask for a longer lifetime, or call again sooner.",
};

export function cacheBreak({ cacheBreak: found }: Scene): Fault[] {
  if (!found) return [];
  const { cause, detail, path, lost, evidence, events } = found;
  const cost =
    lost > 0 ? `About ${plural(lost, "token")} must be paid for again.` : "No cached token is lost by it yet.";
  return [
    {
      kind: "cache-break",
      cause,
      events,
      evidence,
      message: `${detail}${path ? `; the first difference is at ${path}` : ""}. ${cost}`,
      remedy: BREAK_REMEDIES[cause],
    },
  ];
}
