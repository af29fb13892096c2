import { foldText } from "../trace/fold-text.ts";

/** A word in another script cannot be looked up, so each is tried against every text. Only the latest are. */
const MOST_UNINDEXED = 100;
const FEW_RUNS = 16;

function runsOf(folded: string): string[] {
  return folded.replace(/(?<=\d)[,_](?=\d{3})/g, "").match(/[a-z]+|\d+/g) ?? [];
}

/** Finds which of thousands of words a text may hold, in one pass over the text. Each word is filed under its rarest run of letters or digits. */
export class Watchlist<T> {
  private readonly byRun = new Map<string, Set<T>>();
  private readonly runOf = new Map<T, string>();
  private unindexed: T[] = [];

  get isEmpty(): boolean {
    return this.runOf.size === 0 && this.unindexed.length === 0;
  }

  add(word: string, item: T): void {
    const sizeOf = (run: string): number => this.byRun.get(run)?.size ?? 0;
    const [run] = runsOf(foldText(word)).sort((a, b) => sizeOf(a) - sizeOf(b) || b.length - a.length);
    if (run === undefined) {
      this.unindexed = [...this.unindexed.slice(1 - MOST_UNINDEXED), item];
      return;
    }
    this.runOf.set(item, run);
    this.byRun.set(run, (this.byRun.get(run) ?? new Set<T>()).add(item));
  }

  delete(item: T): void {
    const run = this.runOf.get(item);
    if (run === undefined) this.unindexed = this.unindexed.filter((each) => each !== item);
    else if (this.byRun.get(run)?.delete(item) && this.byRun.get(run)?.size === 0) this.byRun.delete(run);
    this.runOf.delete(item);
  }

  private runsIn(folded: string): string[] {
    if (this.byRun.size > FEW_RUNS) return runsOf(folded);
    // A few searches cost less than cutting the text into runs. Digits may be parted by separators, so their last three will do.
    return [...this.byRun.keys()].filter((run) => folded.includes(/^\d/.test(run) ? run.slice(-3) : run));
  }

  /** The items whose word may stand in a folded text. */
  mayBeIn(folded: string): T[] {
    const filed = new Set<Set<T>>();
    for (const run of this.runsIn(folded)) {
      const items = this.byRun.get(run);
      if (items) filed.add(items);
    }
    return [...this.unindexed, ...[...filed].flatMap((items) => [...items])];
  }
}
