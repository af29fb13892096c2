import { blockText, type Range } from "@context-lab/core";
import { type Alignment, isCompaction } from "./alignment.ts";
import { readsAsSummary } from "./likeness.ts";
import type { ReadBlock } from "./reading.ts";
import type { Thread } from "./thread.ts";

const SHORTEST_QUOTE = 40;
const FEWEST_REPLACED = 2;

export function quotesReply(text: string, thread: Thread): boolean {
  const reply = thread.lastReply();
  // Agents often cut a summary out of the reply that gave it, so its end is enough.
  return (
    reply.length >= SHORTEST_QUOTE &&
    [reply.slice(0, 200), reply.slice(-200, -20)].some((part) => part.length >= SHORTEST_QUOTE && text.includes(part))
  );
}

/**
 * The new block that stands for what a request dropped, if it has one. Nothing in a request says that it was compacted,
 * so this goes by where the text stands, how it opens, and whether the model has just written it.
 * `heldBefore` gives the events of the request before.
 */
export async function findSummary(
  blocks: readonly ReadBlock[],
  { sequence, slots, lastInPlace }: Alignment,
  thread: Thread,
  heldBefore: () => Promise<ReadonlySet<number>>,
): Promise<{ read: ReadBlock; drops: Range } | null> {
  const amongEarlier = new Set<ReadBlock>(sequence.slice(0, lastInPlace + 1));
  const candidates = blocks.filter((read) => {
    const { block, key } = read;
    if (key === null || slots.has(read) || thread.floating.has(key)) return false;
    if (isCompaction(block) || (block.kind === "user" && amongEarlier.has(read))) return true;
    if (block.kind !== "user" && block.kind !== "system" && !(block.kind === "model" && amongEarlier.has(read)))
      return false;
    const signs = [readsAsSummary(block.text), quotesReply(block.text, thread)];
    // The last block is most likely a prompt, and a lone system block the instructions.
    const mayBeOther =
      read === sequence.at(-1) ||
      (block.kind === "system" && blocks.find((each) => each.block.kind === "system") === read);
    return mayBeOther ? signs.every(Boolean) : signs.some(Boolean);
  });
  if (candidates.length === 0) return null;

  const before = await heldBefore();
  const kept = new Set([...slots.values()].map(({ event }) => event.seq));
  const dropped = thread.slots.map(({ event }) => event.seq).filter((seq) => before.has(seq) && !kept.has(seq));
  const [from, last] = [dropped[0], dropped.at(-1)];
  if (from === undefined || last === undefined || new Set(dropped).size < FEWEST_REPLACED) return null;

  // Text that only takes the place of other injected text, as retrieved passages do, summarises nothing.
  const keys = new Set(blocks.map(({ key }) => key));
  const replacesInjected = [...thread.floating].some(
    ([key, { event }]) => event.type === "harness.message" && before.has(event.seq) && !keys.has(key),
  );
  const read =
    candidates.find(({ block }) => isCompaction(block) || readsAsSummary(blockText(block))) ??
    (replacesInjected ? undefined : candidates[0]);
  return read ? { read, drops: { from, to: thread.results.get(last)?.event.seq ?? last } } : null;
}
