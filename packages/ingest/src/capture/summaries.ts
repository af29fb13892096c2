import { blockText, type Range, roleOf, textOf } from "@context-lab/core";
import { type Alignment, isCompaction, sequenceOf } from "./alignment.ts";
import { hasSameFront } from "./fronts.ts";
import { areAlike, mentionsSummary } from "./likeness.ts";
import type { ReadBlock, Reading } from "./reading.ts";
import type { Slot, Thread } from "./thread.ts";

const SHORTEST_QUOTE = 40;
const SHORTEST_MESSAGE = 12;
const FEWEST_REPLACED = 2;

const SUMMARY = "(summary|summari[sz]ed|compacted|recap)";
const CONVERSATION = "(conversation|chat|dialogue|session|so far|(earlier|previous|prior) (messages|turns))";
const ANNOUNCEMENT = new RegExp(
  `\\b(${SUMMARY}\\b.{0,60}\\b${CONVERSATION}|${CONVERSATION}\\b.{0,60}\\b${SUMMARY})\\b`,
  "is",
);
const GIVEN = new Set(["system.message", "harness.message", "user.message", "message.revised"]);

/** Whether a text opens by calling itself a summary, and one of the conversation. */
function announcesSummary(text: string): boolean {
  return ANNOUNCEMENT.test(text.slice(0, 300));
}

/** Whether a text carries a conversation's last reply. Words that the model only repeated are not its own. */
function quotesReply(text: string, thread: Thread): boolean {
  const reply = thread.lastReply();
  const wasGiven = (part: string): boolean =>
    thread.events.some((event) => GIVEN.has(event.type) && "parts" in event && textOf(event.parts).includes(part));
  // Agents often cut a summary out of the reply that gave it, so its end is enough.
  return [reply.slice(0, 200), reply.slice(-200, -20)].some(
    (part) => part.length >= SHORTEST_QUOTE && text.includes(part) && !wasGiven(part),
  );
}

/** Whether the model of one conversation was shown some messages, one by one or as a transcript. */
function wasShown(writer: Thread, messages: readonly Slot[]): boolean {
  const shown = writer.slots.map(({ text }) => text).join("\n");
  return messages.filter(({ text }) => text.length >= SHORTEST_MESSAGE && shown.includes(text)).length > 1;
}

/** Whether a block passes on, as a summary, what the model of `writer` has just written. */
function carriesSummary(read: ReadBlock, sequence: readonly ReadBlock[], writer: Thread): boolean {
  const text = blockText(read.block);
  if (!quotesReply(text, writer)) return false;
  const reply = writer.lastReply();
  const others = sequence.filter((other) => other !== read);
  // A summary takes the place of the reply that gave it. Beside that reply, it is a quotation.
  if (others.some(({ block }) => block.kind === "model" && block.text.trim() === reply)) return false;
  if (read !== sequence.at(-1)) return true;
  // People paste replies into prompts, so the last block has to say what it is.
  const followsPrompts = others.length > 0 && others.every(({ block }) => roleOf(block) === "user");
  return announcesSummary(text) || (mentionsSummary(text) && (followsPrompts || text.trim() === reply));
}

/** After a compaction that kept nothing, only the summary leads back. It may have been written in a call of its own. */
export function summarisedAmong(recent: readonly Thread[], reading: Reading): Thread | undefined {
  const { sequence } = sequenceOf(reading.blocks);
  const places = reading.blocks.filter(({ block }) => block.kind === "user" || block.kind === "system");
  const writer = recent.find((thread) => places.some((read) => carriesSummary(read, sequence, thread)));
  if (!writer) return undefined;
  if (hasSameFront(reading, writer) && writer.turn > 1) return writer;
  return recent.find((thread) => thread !== writer && hasSameFront(reading, thread) && wasShown(writer, thread.slots));
}

/** What is read from the store only when a request may hold a summary. */
export interface Surroundings {
  /** The events of the request before. */
  heldBefore(): Promise<ReadonlySet<number>>;
  recent(): Promise<readonly Thread[]>;
}

/**
 * The new block that stands for what a request dropped, if it has one. New text beside a sliding window is most often
 * something else, so a summary must be the provider's own, or just written by a model that saw what was dropped, or
 * announced as one.
 */
export async function findSummary(
  blocks: readonly ReadBlock[],
  { sequence, slots, lastInPlace }: Alignment,
  thread: Thread,
  { heldBefore, recent }: Surroundings,
): Promise<{ read: ReadBlock; drops: Range } | null> {
  const amongEarlier = new Set<ReadBlock>(sequence.slice(0, lastInPlace + 1));
  const candidates = blocks.filter((read) => {
    const { block, key } = read;
    if (key === null || slots.has(read) || thread.floating.has(key)) return false;
    if (block.kind === "model") return amongEarlier.has(read) || (read === sequence[0] && sequence.length > 1);
    if (block.kind === "user") return read !== sequence.at(-1) || mentionsSummary(block.text);
    return block.kind === "system" || isCompaction(block);
  });
  if (candidates.length === 0) return null;
  const kept = new Set([...slots.values()].map(({ event }) => event.seq));
  const missing = thread.slots.filter(({ event }) => !kept.has(event.seq));
  if (missing.length < FEWEST_REPLACED) return null;

  const before = await heldBefore();
  const dropped = missing.filter(({ event }) => before.has(event.seq));
  const [from, last] = [dropped[0]?.event.seq, dropped.at(-1)?.event.seq];
  if (from === undefined || last === undefined || new Set(dropped.map(({ event }) => event)).size < FEWEST_REPLACED)
    return null;

  // Text that takes the place of its like, as instructions and retrieved passages do, is no more a summary than that was.
  const keys = new Set(blocks.map(({ key }) => key));
  const replaced = [...thread.floating].flatMap(([key, { event, text }]) =>
    event.type !== "history.compacted" && before.has(event.seq) && !keys.has(key) ? [text] : [],
  );
  const instructions = blocks.find(({ block }) => block.kind === "system");
  const isAnnounced = (read: ReadBlock): boolean => {
    const text = blockText(read.block);
    const mayBeOther = read === sequence.at(-1) || (read === instructions && thread.instructions.length > 0);
    return (
      !mayBeOther && announcesSummary(text) && !replaced.some((old) => announcesSummary(old) || areAlike(old, text))
    );
  };
  const writtenIn = (writer: Thread): ReadBlock | undefined =>
    candidates.find((read) => carriesSummary(read, sequence, writer));
  const read =
    candidates.find(({ block }) => isCompaction(block)) ??
    writtenIn(thread) ??
    candidates.find(isAnnounced) ??
    (await recent())
      .filter((writer) => writer !== thread && writtenIn(writer) && wasShown(writer, missing))
      .map(writtenIn)[0];
  return read ? { read, drops: { from, to: thread.results.get(last)?.event.seq ?? last } } : null;
}
