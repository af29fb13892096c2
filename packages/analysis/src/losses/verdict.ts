import { stepOf } from "@context-lab/core";
import type { Candidate } from "./candidates.ts";
import { contentWordsOf, indexOfStem } from "./content-words.ts";
import type { Unit } from "./held.ts";
import type { Probe, RequestText } from "./request-text.ts";
import type { Loss } from "./shapes.ts";

const SHOWN_CHARS = 280;
const SHOWN_BEFORE = 80;

/** A candidate that a request lacks. */
export interface Lost {
  candidate: Candidate;
  /** The probes that found nothing. */
  missing: Probe[];
  loss: Loss;
}

/** A candidate that a request still holds, and where. It is judged again when one of those places goes. */
export interface Surviving {
  places: { probe: Probe; unit: Unit }[];
}

/** A trace finds `42` in `1042`, so a word that is gone may need its neighbours to be traced. */
function traceTexts({ text }: Candidate, missing: Candidate["probes"]): string[] {
  const phrases = missing.flatMap(({ at, text: word }) => {
    if (at === undefined) return [];
    const before = /\S+\s*$/.exec(text.slice(Math.max(0, at - 30), at))?.[0] ?? "";
    const after = /^\s*\S+/.exec(text.slice(at + word.length, at + word.length + 30))?.[0] ?? "";
    return [before + word, word + after, before + word + after];
  });
  return [...missing.map((probe) => probe.text), ...phrases].map((each) => each.toWellFormed());
}

function marksOf({ gist, text }: Candidate, missing: Candidate["probes"], request: RequestText): Loss["gone"] {
  const gone = gist
    ? contentWordsOf(text).filter(({ stem }) => !request.texts.some(({ folded }) => indexOfStem(folded, stem) >= 0))
    : missing;
  return gone.flatMap(({ at, text: word }) => (at === undefined ? [] : [{ start: at, end: at + word.length }]));
}

/** A long sentence is shown from a little before its first mark. */
function shown(text: string, marks: Loss["gone"]): Pick<Loss, "text" | "gone"> {
  if (text.length <= SHOWN_CHARS) return { text, gone: marks };
  const from = Math.min(Math.max(0, (marks[0]?.start ?? 0) - SHOWN_BEFORE), text.length - SHOWN_CHARS);
  const to = Math.max(from + SHOWN_CHARS, marks[0]?.end ?? 0);
  const shift = from > 0 ? 1 - from : 0;
  return {
    text: `${from > 0 ? "…" : ""}${text.slice(from, to).toWellFormed()}${to < text.length ? "…" : ""}`,
    gone: marks.filter(({ end }) => end <= to).map(({ start, end }) => ({ start: start + shift, end: end + shift })),
  };
}

/** Null where the request lacks it and no trace could show that. Nothing is claimed then. */
export async function judge(candidate: Candidate, request: RequestText): Promise<Lost | Surviving | null> {
  const { kind, event, source, probes, needed, weight } = candidate;
  const places: Surviving["places"] = [];
  const missing: Candidate["probes"] = [];
  for (const probe of probes) {
    const unit = await request.placeOf(probe);
    if (unit === null) missing.push(probe);
    else places.push({ probe, unit });
  }
  if (missing.length < needed) return { places };
  const marks = marksOf(candidate, missing, request);
  if (candidate.gist === "statement" && marks.length === 0) return null;

  for (const trace of traceTexts(candidate, missing)) {
    if (await request.isTraced(trace)) continue;
    const { summary, coverage } = request.round;
    const hasPlace = event.type === "user.message" || event.type === "signal.received" || stepOf(event) !== null;
    const loss: Loss = {
      kind,
      ...shown(candidate.text, marks),
      event: event.seq,
      turn: event.turn,
      source,
      request: summary.id,
      later: null,
      laterAt: null,
      back: null,
      trace,
      restorable: hasPlace && coverage.ignoredBefore === null && !candidate.wasNeverKept,
      weight,
    };
    return { candidate, missing, loss };
  }
  return null;
}
