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
  const byKey = new Map<number, Passage>();
  const byMessage = new Map<number, Passage>();
  for (const hit of rounds.some(({ sighting }) => sighting.keys) ? hits : []) {
    for (const key of keysOf(hit)) byKey.set(key, hit);
    if (!byMessage.has(hit.about.seq)) byMessage.set(hit.about.seq, hit);
  }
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
  // Reconstructed requests share one `missing` until the next drop, so the hits are sifted once for all of them.
  let sifted: { missing?: Sighting["missing"]; kept: Passage[] } = { kept: [] };
  const inRecipe = ({ summary: { upTo, format }, sighting: { missing } }: Round): ReturnType<typeof inBlocks> => {
    if (sifted.missing !== missing)
      sifted = { missing, kept: hits.filter(({ about }) => !missing.some((range) => inRange(range, about.seq))) };
    let altered: Passage | undefined;
    for (const hit of sifted.kept) {
      const { event, about, isReasoning, piece } = hit;
      if (event.seq > upTo) break;
      const part = "parts" in event ? event.parts[piece] : undefined;
      const isCarried = !isReasoning || (part?.type === "reasoning" && part.native?.format === format);
      const current = revisions.findLast(({ of, seq }) => of === about.seq && seq <= upTo) ?? about;
      if (isCarried && current === event) return { sent: hit };
      altered ??= hit;
    }
    return { altered };
  };

  // Reasoning only echoes what the model was told, so a passage that is not reasoning is the one to put back.
  const firstSaid = [hits.find((hit) => !hit.isReasoning), hits[0]];
  // A text that stands in no event, but in a summary or the live view, has been said once a request held it.
  let wasHeld = false;
  return rounds.map((round): Judgement => {
    const { summary, sighting } = round;
    const { sent, altered } = sighting.keys ? inBlocks(sighting.keys, summary.upTo) : inRecipe(round);
    const source = sent ? undefined : sighting.otherTexts.find(({ text }) => holds(text))?.source;
    const judged = (verdict: TraceVerdict, passage: Passage | undefined): Judgement => ({
      summary,
      sighting,
      verdict,
      passage,
      source,
    });
    wasHeld ||= Boolean(sent || source);
    if (sent || source) return judged(shortfallOf(summary, sighting) === null ? "sent" : "suspect", sent);
    const said = firstSaid.find((hit) => hit && hit.event.seq <= summary.upTo);
    if (sighting.hidden === "pointer" || ((said || wasHeld) && sighting.hidden)) return judged("unknown", said);
    if (altered && (!altered.isReasoning || said?.isReasoning)) return judged("altered", altered);
    return judged(said || wasHeld ? "left-out" : "not-yet", said);
  });
}
