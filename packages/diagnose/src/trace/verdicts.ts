import { type Event, inRange, type RequestSummary, type TraceVerdict } from "@context-lab/core";
import { shortfallOf } from "../findings/server-truncation.ts";
import { foldText } from "./fold-text.ts";
import type { Passage } from "./hits.ts";
import { eventOfKey, keysOf, type Sighting } from "./sighting.ts";

export interface Round {
  summary: RequestSummary;
  sighting: Sighting;
}

/** What one request did with a text. */
export interface Judgement extends Round {
  verdict: TraceVerdict;
  /** The passage that the verdict is about: one that was sent, or the one that is missed. */
  passage?: Passage | undefined;
  /** Where a text that was sent stood, when that is in no event. */
  source?: string | undefined;
}

export function wasSent({ verdict }: Judgement): boolean {
  return verdict === "sent" || verdict === "suspect";
}

/** Judges each round. `hits` are the passages that hold the text, in order. */
export function judgeRounds(
  rounds: readonly Round[],
  hits: readonly Passage[],
  sought: string,
  events: readonly Event[],
): Judgement[] {
  const folded = foldText(sought).trim();
  const byKey = new Map(hits.flatMap((hit) => keysOf(hit).map((key) => [key, hit] as const)));
  const byMessage = new Map(hits.toReversed().map((hit) => [hit.about.seq, hit]));
  const revisions = events.filter((event) => event.type === "message.revised");
  const holding = new Map<string, boolean>();
  const holds = (text: string): boolean =>
    holding.get(text) ?? holding.set(text, foldText(text).includes(folded)).get(text) === true;

  /** The hit that a request carries, or else one whose message it carries in another form. */
  const inBlocks = (
    keys: Float64Array,
    upTo: number,
  ): { sent?: Passage | undefined; altered?: Passage | undefined } => {
    let altered: Passage | undefined;
    for (const key of hits.length > 0 ? keys : []) {
      const sent = byKey.get(key);
      if (sent) return { sent };
      const form = events[eventOfKey(key) - 1];
      const hit = byMessage.get(form?.type === "message.revised" ? form.of : (form?.seq ?? 0));
      if (hit && hit.event.seq <= upTo) altered ??= hit;
    }
    return { altered };
  };
  const inRecipe = ({ summary: { upTo, format }, sighting }: Round): ReturnType<typeof inBlocks> => {
    const isKept = ({ event, about }: Passage): boolean =>
      event.seq <= upTo && !sighting.missing.some((range) => inRange(range, about.seq));
    const isCurrent = ({ event, about, isReasoning, piece }: Passage): boolean => {
      const part = "parts" in event ? event.parts[piece] : undefined;
      const isCarried = !isReasoning || (part?.type === "reasoning" && part.native?.format === format);
      return isCarried && (revisions.findLast(({ of, seq }) => of === about.seq && seq <= upTo) ?? about) === event;
    };
    const sent = hits.find((hit) => isKept(hit) && isCurrent(hit));
    return sent ? { sent } : { altered: hits.find(isKept) };
  };

  // A text that stands in no event, but in a summary or the live view, has been said once a request held it.
  let wasHeld = false;
  return rounds.map((round): Judgement => {
    const { summary, sighting } = round;
    const { sent, altered } = sighting.keys ? inBlocks(sighting.keys, summary.upTo) : inRecipe(round);
    const source = sent ? undefined : sighting.otherTexts.find(({ text }) => holds(text))?.source;
    wasHeld ||= Boolean(sent || source);
    if (sent || source)
      return { ...round, passage: sent, source, verdict: shortfallOf(summary, sighting) === null ? "sent" : "suspect" };
    // Reasoning only echoes what the model was told, so a passage that is not reasoning is the one to put back.
    const isSaid = ({ event }: Passage): boolean => event.seq <= summary.upTo;
    const said = hits.find((hit) => isSaid(hit) && !hit.isReasoning) ?? hits.find(isSaid);
    if (sighting.hidden === "pointer" || ((said || wasHeld) && sighting.hidden))
      return { ...round, passage: said, verdict: "unknown" };
    if (altered && (!altered.isReasoning || said?.isReasoning))
      return { ...round, passage: altered, verdict: "altered" };
    return { ...round, passage: said, verdict: said || wasHeld ? "left-out" : "not-yet" };
  });
}
