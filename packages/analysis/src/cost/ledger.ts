import type { Range } from "@context-lab/core";

/** What a block has been charged. `carried` is its estimated tokens, once for each request that held it. */
export interface Account {
  dollars: number;
  /** The requests that held it, by their place among those that were charged. */
  held: Range[];
  carried: number;
}

/** A stretch of a request's input that was paid at one rate. `tokens` are the provider's. */
export interface Stretch {
  tokens: number;
  dollars: number;
}

export interface Sized<Block> {
  block: Block;
  /** Our estimate. */
  tokens: number;
}

interface Entry<Block> {
  /** Null for tokens that the provider counted and that no block accounts for. */
  sized: Sized<Block> | null;
  /** Its length and its end in the provider's tokens. */
  size: number;
  end: number;
  /** Dollars for a token that are owed by this entry and by all before it. */
  rate: number;
  /** How many requests had been counted when it was laid. */
  since: number;
}

/** A count that falls by more than this share, with the same blocks, shows that unknown tokens have gone. */
const SHRINKAGE = 0.1;

/**
 * Shares out what requests cost among their blocks. It holds the latest request as a stack, so a request costs only as much
 * work as it has new blocks. A rate that applies up to some position is noted at that position alone, and is handed down
 * as entries leave.
 */
export class Ledger<Block> {
  /** The dollars for tokens that no block accounts for. */
  unknown = 0;
  private readonly accounts = new Map<Block, Account>();
  private readonly stack: Entry<Block>[] = [];
  private blocks = 0;
  private unknownEntries = 0;
  private requests = 0;

  /**
   * Makes the stack that of the next request, which keeps so many leading blocks and adds the others. What the provider's
   * `count` grew by goes to the new blocks, up to `mostScale` times our estimate of them. The rest of it is unknown.
   */
  lay(kept: number, added: readonly Sized<Block>[], count: number | null, mostScale: number): void {
    while (this.blocks > kept) this.pop();
    const estimate = added.reduce((sum, { tokens }) => sum + tokens, 0);
    if (count !== null && this.unknownEntries > 0 && count < (this.end + estimate) * (1 - SHRINKAGE)) {
      const held = this.stack.flatMap(({ sized }) => sized ?? []);
      while (this.stack.length > 0) this.pop();
      this.lay(0, held.concat(added), count, mostScale);
      return;
    }
    const room = count === null ? estimate : count - this.end;
    const scale = Math.min(Math.max(room / Math.max(estimate, 1), 1), mostScale);
    const rest = room - estimate * scale;
    // What a first request has beyond its blocks is at its front: instructions and tools that a log lacks.
    const isAtFront = this.blocks === 0;
    if (isAtFront && rest >= 1) this.push(null, rest);
    for (const sized of added) this.push(sized, sized.tokens * scale);
    if (!isAtFront && rest >= 1) this.push(null, rest);
  }

  /** Counts a request that held the whole stack. The stretches make up its input, in order. */
  charge(stretches: readonly Stretch[]): void {
    this.requests++;
    const count = stretches.reduce((sum, { tokens }) => sum + tokens, 0);
    let from = 0;
    for (const { tokens, dollars } of stretches) {
      const size = (tokens * this.end) / count;
      if (size > 0) {
        this.chargeUpTo(from + size, dollars / size);
        this.chargeUpTo(from, -dollars / size);
        from += size;
      } else this.unknown += dollars;
    }
  }

  /** The account of each block that was ever laid. */
  close(): Map<Block, Account> {
    while (this.stack.length > 0) this.pop();
    return this.accounts;
  }

  private get end(): number {
    return this.stack.at(-1)?.end ?? 0;
  }

  private chargeUpTo(position: number, rate: number): void {
    const { stack } = this;
    let whole = 0;
    for (let high = stack.length; whole < high; ) {
      const middle = (whole + high) >>> 1;
      if ((stack[middle]?.end ?? 0) <= position) whole = middle + 1;
      else high = middle;
    }
    const last = stack[whole - 1];
    if (last) last.rate += rate;
    const cut = stack[whole];
    if (cut) this.pay(cut, (position - (last?.end ?? 0)) * rate);
  }

  private accountOf(block: Block): Account {
    const account = this.accounts.get(block) ?? { dollars: 0, held: [], carried: 0 };
    this.accounts.set(block, account);
    return account;
  }

  private pay({ sized }: Entry<Block>, dollars: number): void {
    if (sized) this.accountOf(sized.block).dollars += dollars;
    else this.unknown += dollars;
  }

  private push(sized: Sized<Block> | null, size: number): void {
    this.stack.push({ sized, size, end: this.end + size, rate: 0, since: this.requests });
    if (sized) this.blocks++;
    else this.unknownEntries++;
  }

  private pop(): void {
    const entry = this.stack.pop();
    if (!entry) return;
    this.pay(entry, entry.size * entry.rate);
    const below = this.stack.at(-1);
    if (below) below.rate += entry.rate;
    if (!entry.sized) {
      this.unknownEntries--;
      return;
    }
    this.blocks--;
    const account = this.accountOf(entry.sized.block);
    const last = account.held.at(-1);
    if (last?.to === entry.since) last.to = this.requests;
    else if (this.requests > entry.since) account.held.push({ from: entry.since + 1, to: this.requests });
    account.carried += (this.requests - entry.since) * entry.sized.tokens;
  }
}
