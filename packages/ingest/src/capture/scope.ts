import type { ReadingDesk } from "@context-lab/store";
import { LRUCache } from "lru-cache";
import { digest } from "./keys.ts";
import { Thread } from "./thread.ts";

const REMEMBERED_CHARS = 32 * 1024 * 1024;
const REMEMBERED_COUNTS = 200_000;
/** How many conversations are looked at closely for one call. */
export const CANDIDATES = 6;

/**
 * `message`: a block of its history. `call`: the id of a tool call. `name`: a client's name for it.
 * `held`: the id of a reply or of an item. `member`: every conversation of the scope bears it.
 * `stray`: it took a call that belonged nowhere. `agent`, `job`: instructions whose reply it went on from, or passed over.
 * `beside`: it holds the calls of a side job on another conversation.
 */
type MarkKind = "message" | "call" | "name" | "held" | "member" | "stray" | "agent" | "job" | "beside";

/**
 * The captures that may be stitched together: all live traffic, or one imported file. Everything that it keeps in memory
 * can be read from the store again.
 */
export class Scope {
  readonly items = new LRUCache<string, string>({ maxSize: REMEMBERED_CHARS, sizeCalculation: ({ length }) => length });
  readonly counts = new LRUCache<string, number>({ max: REMEMBERED_COUNTS });
  private readonly threads = new LRUCache<string, Thread>({
    maxSize: REMEMBERED_CHARS,
    sizeCalculation: ({ size }) => Math.min(size + 1, REMEMBERED_CHARS),
  });
  private readonly name: string;

  constructor(name: string) {
    this.name = name;
  }

  mark(kind: MarkKind, value = ""): string {
    return digest(`${this.name} ${kind} ${value}`);
  }

  /** A conversation as it now stands in the store. */
  async thread(desk: ReadingDesk, id: string): Promise<Thread> {
    const thread = this.threads.get(id) ?? new Thread(id);
    for (const event of await desk.eventsAfter(id, thread.events.length)) thread.add(event);
    // The cache measures an entry only when it is new to it.
    this.threads.delete(id);
    this.threads.set(id, thread);
    return thread;
  }

  /** The conversations that changed last. */
  async recent(desk: ReadingDesk): Promise<Thread[]> {
    const threads: Thread[] = [];
    for (const { conversation } of await desk.marked(this.mark("member"), CANDIDATES))
      threads.push(await this.thread(desk, conversation));
    return threads;
  }

  /** After a write that failed, threads may hold events that the store does not. */
  forget(): void {
    this.threads.clear();
  }
}
