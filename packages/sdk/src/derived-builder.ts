import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { extendTextIndex, tallyUsage } from "@context-lab/analysis";
import { UserError } from "@context-lab/core";
import { decodeContent, type Outdated, type Store } from "@context-lab/store";

/** A reader drops the damaged rows that it meets, and that does not move the change cursor. */
const LOOK_AGAIN_MS = 60_000;
/** While calls keep coming, the thread is left to the stitcher until this many events wait. A trace reads those few directly. */
const MOST_UNINDEXED = 2000;

/**
 * Brings each conversation's text index and usage tally up to date, in rounds of short steps. All progress is in the store,
 * so a process may end at any step, and any number of processes may build at once.
 */
export class DerivedBuilder {
  private readonly store: Store;
  /** What is left of this round. */
  private queue: Outdated[] = [];
  /** The change cursor of each conversation that was outdated in this round, and in the one before, by key. */
  private cursors = new Map<number, number>();
  private earlierCursors = new Map<number, number>();
  /** Conversations that could not be read, each with its change cursor. They are tried again when they change. */
  private readonly unreadable = new Map<number, number>();
  /** When nothing was last found to do. */
  private idle: { cursor: number; at: number } | null = null;

  constructor(store: Store) {
    this.store = store;
  }

  /** Does one short piece of work, and says whether this round has more. */
  async step(): Promise<boolean> {
    if (this.queue.length === 0) await this.startRound();
    const conversation = this.queue.shift();
    if (!conversation) return false;
    try {
      // A long conversation goes to the end of the queue, so that it does not hold up the others.
      if (await this.advance(conversation)) this.queue.push(conversation);
    } catch (error) {
      if (error instanceof UserError && error.code === "store-unavailable") throw error;
      this.unreadable.set(conversation.key, conversation.cursor);
      // Whoever opens a damaged conversation is told of the damage, and a deleted one needs nothing.
      if (!(error instanceof UserError)) throw error;
    }
    return this.queue.length > 0;
  }

  /** Steps until nothing is outdated. */
  async finish(): Promise<void> {
    this.idle = null;
    while (this.idle === null) await this.step();
  }

  private async startRound(): Promise<void> {
    const { cursor } = await this.store.changesSince(null);
    if (this.idle?.cursor === cursor && performance.now() - this.idle.at < LOOK_AGAIN_MS) return;
    this.queue = (await this.store.derived.outdated()).filter((each) => this.unreadable.get(each.key) !== each.cursor);
    this.earlierCursors = this.cursors;
    this.cursors = new Map(this.queue.map((each) => [each.key, each.cursor]));
    this.idle = this.queue.length === 0 ? { cursor, at: performance.now() } : null;
  }

  /** Says whether more of the conversation is left to index. */
  private async advance(conversation: Outdated): Promise<boolean> {
    const { store } = this;
    const { id, key, cursor, unindexed, lacksTally } = conversation;
    const earlierCursor = this.earlierCursors.get(key);
    const isChanging = earlierCursor !== undefined && earlierCursor !== cursor;
    if (isChanging && unindexed < MOST_UNINDEXED) return false;
    if (unindexed !== 0 && (await extendTextIndex(store, id, { records: store.derived, key }, yieldToEventLoop)))
      return true;
    // A tally reads every request, and the next call would outdate it. So it waits until a round has passed without a change.
    if (lacksTally && earlierCursor === cursor)
      await store.derived.putTally(
        conversation,
        await tallyUsage({ store, decode: decodeContent }, id, yieldToEventLoop),
      );
    return false;
  }
}
