import { blockText, type RequestSummary, roleOf } from "@context-lab/core";
import type { Capture } from "@context-lab/store";
import { type Alignment, align } from "./alignment.ts";
import { hasSameFront } from "./fronts.ts";
import { isCutFrom } from "./likeness.ts";
import type { Reading } from "./reading.ts";
import type { Slot, Thread } from "./thread.ts";

/** A call that repeats a failed one after longer than this is a new start. */
const RETRY_WITHIN_MS = 10 * 60_000;
const DISTINCTIVE_CHARS = 200;
/** Some servers number their calls, so a shorter id may recur. */
const RANDOM_ID_CHARS = 16;

export interface Call {
  capture: Capture;
  reading: Reading;
  sha256: string;
}

export interface Overlap {
  thread: Thread;
  alignment: Alignment;
  /** Why it is enough to join the conversation, or null when it is not. */
  why: string | null;
  /** Compared in order; the higher is the better. */
  rank: number[];
}

export function repeatsCall({ capture, sha256 }: Call, latest: RequestSummary | null): boolean {
  if (!latest || Date.parse(capture.at) - Date.parse(latest.at) > RETRY_WITHIN_MS) return false;
  const saysSo = Number(capture.exchange.headers["x-stainless-retry-count"]) > 0 && latest.sha256 === sha256;
  return saysSo || latest.status === "failed" || latest.status === "interrupted";
}

/** The ids of the results that a request holds without their calls, as when a window cuts through a step. */
export function orphanResults({ blocks }: Reading): string[] {
  const called = new Set(blocks.map(({ block }) => block.kind === "tool-call" && block.id));
  return blocks.flatMap(({ block }) => (block.kind === "tool-result" && !called.has(block.id) ? [block.id] : []));
}

function isRandom({ kind, event }: Slot): boolean {
  return kind === "reasoning" || (event.type === "tool.call" && event.callId.length >= RANDOM_ID_CHARS);
}

/** Calls, reasoning and long texts are seldom written twice. */
function isDistinctive({ kind, text }: Slot): boolean {
  return kind === "call" || kind === "reasoning" || text.length >= DISTINCTIVE_CHARS;
}

/**
 * How far a call repeats a conversation. Many conversations open alike, so what came with the opening request proves
 * nothing: a call must hold something that the conversation gained later, or be a retry.
 */
export function overlapOf(call: Call, thread: Thread, latest: RequestSummary | null): Overlap {
  const alignment = align(call.reading.blocks, thread);
  const { sequence, body, slots } = alignment;
  const inBody = sequence.slice(0, body).flatMap((read) => {
    const slot = slots.get(read);
    if (!slot) return [];
    const exact = slot.forms.has(read.key);
    return [{ slot, exact, sure: exact || (slot.kind === "text" && isCutFrom(blockText(read.block), slot.text)) }];
  });
  const exact = inBody.filter((match) => match.exact).map(({ slot }) => slot);
  const sure = inBody.filter((match) => match.sure).map(({ slot }) => slot);
  const isGained = ({ event }: Slot): boolean => event.seq > thread.openedAt;
  const sameFront = hasSameFront(call.reading, thread);
  const end = thread.slots.findLast(({ kind }) => kind !== "reasoning");
  const goesOn = inBody.some(({ slot }) => slot === end);
  const matched = [...slots.values()];
  const reachesEnd = matched.some((slot) => slot === end);
  const isRetry = repeatsCall(call, latest) && (latest?.sha256 === call.sha256 || (reachesEnd && sameFront));

  const gained = exact.filter(isGained);
  const holdsGained =
    gained.some(isDistinctive) ||
    (gained.length > 0 && exact.length * 2 > body) ||
    (goesOn && inBody.length === body && sure.length > 0 && inBody.some(({ slot }) => isGained(slot)));
  // Scripts put the same prompts to many agents, so prompts alone count only as the same agent's next call.
  const sharesOnlyPrompts = !sure.some(({ role }) => role === "model");
  const isNextCall = sameFront && matched.some(({ event }) => event.turn === thread.turn);
  // Stock replies recur, so replies alone do not count amid the messages of another history.
  const strangers = sequence.slice(0, body).filter((read) => !slots.has(read));
  const isElsewhere =
    !inBody.some(({ slot }) => slot.role === "user") &&
    !exact.some(isRandom) &&
    strangers.some(({ block }) => !sameFront || roleOf(block) === "model");
  const isContradicted = (sharesOnlyPrompts && !isNextCall) || isElsewhere;

  // Where the reply was lost or empty, the next call still goes on from the very end of the opening request.
  const said = (some: readonly Slot[]): number => some.filter(({ kind }) => kind !== "reasoning").length;
  const addsMore = body > inBody.length || (sequence.length > body && latest?.status === "answered" && sameFront);
  const followsLostReply = goesOn && end?.role === "user" && addsMore && said(exact) >= said(thread.slots);
  const answersCall = inBody.length === body && orphanResults(call.reading).some((id) => thread.calls.has(id));
  const why =
    (holdsGained && !isContradicted) || followsLostReply || answersCall
      ? "it repeats messages of this conversation"
      : isRetry && inBody.length === body
        ? "it is a retry"
        : null;
  const rank = [exact.length, sure.length, Number(sameFront), isRetry ? 3 : goesOn ? 2 : reachesEnd ? 1 : 0];
  return { thread, alignment, why, rank };
}

/** Among equals the first wins, and its reason says that it had an equal. */
export function bestOverlap(overlaps: readonly Overlap[]): Overlap | undefined {
  const difference = (a: Overlap, b: Overlap): number =>
    b.rank.map((value, index) => value - (a.rank[index] ?? 0)).find(Boolean) ?? 0;
  const [best, next] = overlaps.toSorted(difference);
  return best?.why && next && difference(best, next) === 0
    ? { ...best, why: `${best.why}, but another fits as well, so this is a guess` }
    : best;
}
