import { type Event, excerpt, inRange, plural, rangeLabel, textOf, toRanges } from "@context-lab/core";
import { cutMarkIn } from "../findings/content.ts";
import { shortfallOf } from "../findings/server-truncation.ts";
import type { Passage } from "./hits.ts";
import { type Judgement, wasSent } from "./verdicts.ts";

const MOST_RANGES = 4;
const KINDS: Partial<Record<Event["type"], string>> = {
  "user.message": "a prompt",
  "model.message": "a reply",
  "tool.call": "a tool call",
  "tool.result": "a tool result",
  "system.message": "the instructions",
  "tools.declared": "a tool's definition",
  "harness.message": "injected text",
  "signal.received": "a signal",
  "history.compacted": "a summary",
};

function placeOf({ event, about, isReasoning }: Passage): string {
  const kind = isReasoning ? "the model's reasoning" : (KINDS[about.type] ?? "a message");
  return `${event === about ? "" : "a changed form of "}${kind} (event ${event.seq})`;
}

function requestsLabel(numbers: readonly number[]): string {
  const ranges = toRanges(numbers);
  const shown = rangeLabel(ranges.slice(0, MOST_RANGES));
  return `${numbers.length === 1 ? "request" : "requests"} ${shown}${ranges.length > MOST_RANGES ? " and others" : ""}`;
}

/** Why a request lacks the text, as a clause that follows its name. */
function whyNot({ verdict, passage, sighting }: Judgement): string {
  if (verdict === "unknown") {
    return sighting.hidden === "pointer"
      ? "leans on context that the provider holds and that was never captured, so whether it is there is unknown"
      : "holds an encrypted summary, so whether it survived is unknown";
  }
  if (!passage) return "no longer shows it there";
  const { about, isReasoning } = passage;
  if (verdict === "altered")
    return isReasoning
      ? `sent event ${about.seq} without its reasoning`
      : `sent event ${about.seq} in a changed form that lacks it`;
  if (sighting.ignoredBefore !== null && about.seq < sighting.ignoredBefore)
    return `has it only before the provider's summary (event ${sighting.ignoredBefore}), which lacks it`;
  const omission = sighting.omissions.find(({ events }) => events.some((range) => inRange(range, about.seq)));
  if (omission?.drop?.type === "history.compacted")
    return `follows the compaction at event ${omission.drop.seq}: the summary lacks it, so it was lost there`;
  const decision = sighting.turns.find((range) => inRange(range, about.turn));
  if (decision?.state === "summarised") return `holds only a summary of turn ${about.turn}, which lacks it`;
  if (decision?.state === "left-out")
    return `left out turn ${about.turn}: ${(omission?.drop ? omission : decision).reason}`;
  return `left out event ${about.seq}${omission ? `: ${omission.reason}` : ""}`;
}

function nowhere(quoted: string, judgements: readonly Judgement[], events: readonly Event[]): string {
  const unknown = judgements.flatMap(({ verdict }, at) => (verdict === "unknown" ? [at + 1] : []));
  if (unknown.length > 0)
    return `${quoted} is nowhere in the history, but the provider held context for ${requestsLabel(unknown)} that was never captured, so whether the model saw it is unknown.`;
  const cut = events.filter((event) => event.type === "tool.result" && cutMarkIn(textOf(event.parts)));
  const hint = cut[0]
    ? `, unless it stood in a part that was cut from ${plural(cut.length, "tool result")} (the first is event ${cut[0].seq})`
    : "";
  return `${quoted} is nowhere in the history or in any request, so nobody said it${hint}.`;
}

/** What the request that was asked about did with a text that it held. */
function outcome(judgement: Judgement, number: number, first: Passage | undefined): string {
  const { summary, sighting, passage, source } = judgement;
  const through = source
    ? `, in ${source}`
    : passage && passage.about !== first?.about
      ? `, in ${placeOf(passage)}`
      : "";
  const shortfall = shortfallOf(summary, sighting);
  if (shortfall !== null) return `request ${number} held it${through}, but ${shortfall}, so the server may have cut it`;
  if (summary.fidelity === "exact" && summary.status !== "answered")
    return `request ${number} held it${through}, but ${summary.status === "saved" ? "has no answer yet" : "got no answer"}`;
  if (summary.fidelity === "reconstructed")
    return `request ${number}, as reconstructed, holds it${through}, so the model saw it unless the agent sent less than the file shows`;
  return `request ${number} held it${through}, so if the answer misses it, the model had it and ignored it`;
}

/** The account of a text in one sentence. `focus` is the index of the request that was asked about. */
export function sentenceOf(
  sought: string,
  hits: readonly Passage[],
  judgements: readonly Judgement[],
  focus: number,
  events: readonly Event[],
): string {
  const quoted = `“${excerpt(sought, 60)}”`;
  const [first] = hits;
  const sent = judgements.flatMap((judgement, at) => (wasSent(judgement) ? [at + 1] : []));
  if (!first && sent.length === 0) return nowhere(quoted, judgements, events);

  const origin = first
    ? `entered the history in ${first.event.turn > 0 ? `turn ${first.event.turn}, in ` : ""}${placeOf(first)}`
    : `is in no event, but stands in ${judgements.find(wasSent)?.source}`;
  const asked = judgements[focus];
  const lacks = (judgement: Judgement): boolean => !wasSent(judgement) && judgement.verdict !== "not-yet";
  // The loss that explains the request asked about is the last before it. If that one holds the text, it is the next, if any.
  const lastSent = judgements.slice(0, focus + 1).findLastIndex(wasSent);
  const lostAt = judgements.findIndex(
    (judgement, at) => at > lastSent && lacks(judgement) && (judgement.passage !== undefined || sent.length > 0),
  );
  const lost = judgements[lostAt];

  const held = sent.length > 0 ? `, was sent in ${requestsLabel(sent)}` : "";
  const surely = sent.some((number) => number <= lostAt) ? "dropped out at" : "was missing from";
  const verb = lost?.verdict === "unknown" ? "cannot be followed into" : surely;
  const loss = lost && `${verb} request ${lostAt + 1} (turn ${lost.summary.turn}), which ${whyNot(lost)}`;
  if (!loss && !held) return `${quoted} ${origin}, after the last request, so none has held it yet.`;
  const story = loss ? `${quoted} ${origin}${held}, and ${loss}` : `${quoted} ${origin}, and${held.slice(1)}`;
  if (!asked || !wasSent(asked)) return `${story}.`;
  const holder = asked.passage?.about;
  const survived = holder?.type === "history.compacted" && holder !== first?.about;
  return `${story}; ${survived ? `it survived the compaction at event ${holder.seq}, and ` : ""}${outcome(asked, focus + 1, first)}.`;
}
