import { type BlockOf, type Part, type Range, type RequestStatus, roleOf, textParts } from "@context-lab/core";
import { partsOf, resultParts } from "@context-lab/wire";
import type { Alignment } from "./alignment.ts";
import { canonicalArguments } from "./keys.ts";
import { areAlike } from "./likeness.ts";
import type { ReadBlock } from "./reading.ts";
import type { Scribe } from "./scribe.ts";
import type { Slot, Thread } from "./thread.ts";

/** Where each block of a request is in the history: a slot, or for a tool the event that declared it. */
export type Weave = Map<ReadBlock, Slot | number>;

export interface WeaveInput {
  blocks: readonly ReadBlock[];
  alignment: Alignment;
  summary: { read: ReadBlock; drops: Range } | null;
  /** How the request before this one ended. */
  lastCall: RequestStatus | undefined;
}

/** Matches blocks without adding anything to the history. */
export function matchKnown(blocks: readonly ReadBlock[], { sequence, slots }: Alignment, thread: Thread): Weave {
  const weave: Weave = new Map(slots);
  const inSequence = new Set<ReadBlock>(sequence);
  const calls = new Map<string, number | null>();
  for (const read of blocks) {
    const { block, key } = read;
    if (key === null) continue;
    const found =
      block.kind === "tool-definition"
        ? thread.tools.get(key)
        : block.kind === "tool-result"
          ? resultOf(thread, calls.has(block.id) ? calls.get(block.id) : (thread.calls.get(block.id)?.seq ?? key))
          : inSequence.has(read)
            ? slots.get(read)
            : thread.floating.get(key);
    if (found !== undefined) weave.set(read, found);
    if (block.kind === "tool-call") calls.set(block.id, typeof found === "object" ? found.event.seq : null);
  }
  return weave;
}

function resultOf(thread: Thread, call: number | string | null | undefined): Slot | undefined {
  return thread.results.get(call ?? 0);
}

/** Adds to a history what a request shows for the first time, in the order in which it must have happened. */
class Weaver {
  readonly weave: Weave;
  private readonly input: WeaveInput;
  private readonly scribe: Scribe;
  private readonly thread: Thread;
  private readonly inSequence: ReadonlySet<ReadBlock>;
  /** The calls in the request so far, by their ids in it. */
  private readonly calls = new Map<string, Slot>();
  /** Injected text, which waits to learn whether a prompt follows and opens a turn for it. */
  private waiting: ReadBlock[] = [];

  constructor(input: WeaveInput, scribe: Scribe) {
    this.input = input;
    this.scribe = scribe;
    this.thread = scribe.thread;
    this.weave = matchKnown(input.blocks, input.alignment, scribe.thread);
    this.inSequence = new Set(input.alignment.sequence);
  }

  run(): void {
    const { blocks, alignment, summary } = this.input;
    const keyed = blocks.filter(({ key }) => key !== null);
    const front = keyed.filter((read) => read.front || read.block.kind === "tool-definition");
    const rest = keyed.filter((read) => !read.front && read.block.kind !== "tool-definition");
    const isOpening = this.thread.events.length === 0;
    if (isOpening) this.front(front);
    this.scribe.leaveFront();

    const lastKnown = alignment.sequence[alignment.lastInPlace];
    // Agents follow a summary with a reply of their own making, so that the roles still alternate.
    const afterSummary = summary ? rest[rest.indexOf(summary.read) + 1] : undefined;
    const acknowledgement = afterSummary?.block.kind === "model" ? afterSummary : undefined;
    const firstNew = rest.findLastIndex((read) => read === lastKnown || read === acknowledgement) + 1;
    this.messages(rest.slice(0, firstNew), true);
    this.messages(rest.slice(firstNew), false);
    // Changes to what was already there are recorded in the turn whose request made them.
    if (summary) this.addFloating(summary.read, { type: "history.compacted", drops: summary.drops });
    this.flush();
    if (!isOpening) this.front(front);
    for (const [read, slot] of this.weave) if (typeof slot === "object") this.revise(read, slot);
  }

  private front(blocks: readonly ReadBlock[]): void {
    const used = new Set(this.weave.values());
    const free = this.thread.instructions.filter((slot) => !used.has(slot));
    const fresh = blocks.filter((read) => !this.weave.has(read));
    // Other instructions that take up a finished reply are a second agent's, and no revision of the first one's.
    const last = this.input.blocks.at(-1);
    const takesUpReply = last?.block.kind === "model" && this.weave.get(last) === this.thread.slots.at(-1);
    for (const read of fresh) {
      const { block } = read;
      if (block.kind !== "system") continue;
      const alike = free.findIndex(({ text }) => areAlike(text, block.text));
      const [earlier] =
        alike >= 0 || (free[0]?.event.turn === 0 && !takesUpReply) ? free.splice(Math.max(alike, 0), 1) : [];
      if (earlier) this.weave.set(read, earlier);
      else this.addFloating(read, { type: "system.message" });
    }
    const declared = fresh.flatMap(({ block }) => (block.kind === "tool-definition" ? [block] : []));
    if (declared.length === 0) return;
    const seq = this.scribe.add({ type: "tools.declared", tools: declared.map(({ kind: _kind, ...tool }) => tool) });
    for (const read of fresh) if (read.block.kind === "tool-definition") this.weave.set(read, seq);
  }

  /** `amongEarlier` is for blocks that stand before something known, and so cannot be what happened next. */
  private messages(blocks: readonly ReadBlock[], amongEarlier: boolean): void {
    let run: ReadBlock[] = [];
    const endRun = (): void => {
      const [first] = run;
      if (first && roleOf(first.block) === "model") this.step(run, amongEarlier || !this.inSequence.has(first));
      else if (first) this.prompt(first, run);
      run = [];
    };
    for (const read of blocks) {
      const { block } = read;
      const slot = this.weave.get(read);
      const isNew = slot === undefined && read !== this.input.summary?.read;
      const isModel = roleOf(block) === "model";
      if (block.kind === "tool-result" || (run[0] && (roleOf(run[0].block) === "model") !== isModel)) endRun();
      if (block.kind === "tool-call" && typeof slot === "object") this.calls.set(block.id, slot);
      if (!isNew) continue;
      if (block.kind === "tool-result") this.result(read, block);
      else if (isModel || (this.inSequence.has(read) && !amongEarlier)) run.push(read);
      else this.waiting.push(read);
    }
    endRun();
  }

  private prompt(first: ReadBlock, run: readonly ReadBlock[]): void {
    const parts = partsOf(run.map(({ block }) => block));
    const { blocks } = this.input;
    // Formats that have no images in results send them in a user message of their own.
    const isAside = parts.every((part) => part.type !== "text" || this.isPassingState(part.text));
    if (isAside && blocks[blocks.indexOf(first) - 1]?.block.kind === "tool-result") {
      this.waiting.push(...run);
      return;
    }
    this.scribe.beginTurn(this.input.lastCall);
    this.flush();
    this.take(run, this.thread.slotsOf(this.scribe.add({ type: "user.message", parts })));
  }

  /** Some agents end every request with their present state. It first shows as the end of a prompt, and is gone from there. */
  private isPassingState(text: string): boolean {
    const last = this.thread.slots.findLast(({ role }) => role === "user");
    return last !== undefined && last.part > 0 && areAlike(last.text, text) && ![...this.weave.values()].includes(last);
  }

  private step(run: readonly ReadBlock[], injected: boolean): void {
    if (!injected) this.flush();
    const { message, calls } = this.scribe.step(
      run.map(({ block }) => block),
      injected ? { injected } : {},
    );
    const called = run.filter(({ block }) => block.kind === "tool-call");
    this.take(
      run.filter(({ block }) => block.kind !== "tool-call"),
      this.thread.slotsOf(message),
    );
    this.take(
      called,
      calls.flatMap((seq) => this.thread.slotsOf(seq)),
    );
  }

  private take(run: readonly ReadBlock[], slots: readonly Slot[]): void {
    for (const [index, read] of run.entries()) {
      const slot = slots[index];
      if (!slot) continue;
      this.weave.set(read, slot);
      if (read.block.kind === "tool-call") this.calls.set(read.block.id, slot);
    }
  }

  private result(read: ReadBlock, block: BlockOf<"tool-result">): void {
    const found = this.calls.get(block.id)?.event ?? this.thread.calls.get(block.id);
    const call = found?.type === "tool.call" ? found : undefined;
    const known = resultOf(this.thread, call?.seq ?? read.key);
    const body = {
      type: "tool.result",
      step: call?.step ?? null,
      call: call?.seq ?? null,
      ok: block.ok,
      parts: resultParts(block),
    } as const;
    this.take([read], known ? [known] : this.thread.slotsOf(this.scribe.add(body)));
  }

  private flush(): void {
    for (const read of this.waiting)
      this.addFloating(read, { type: read.block.kind === "system" ? "system.message" : "harness.message" });
    this.waiting = [];
  }

  private addFloating(
    read: ReadBlock,
    as: { type: "system.message" | "harness.message" } | { type: "history.compacted"; drops: Range },
  ): void {
    const known = this.thread.floating.get(read.key ?? "");
    this.take([read], known ? [known] : this.thread.slotsOf(this.scribe.add({ ...as, parts: partsOf([read.block]) })));
  }

  /** Records a form of a message that no request has held before. A call with only another id is the same call. */
  private revise({ block, key }: ReadBlock, slot: Slot): void {
    const { event } = slot;
    if (slot.forms.has(key ?? "") || event.type === "history.compacted") return;
    let parts: Part[];
    if (block.kind === "tool-call") {
      if (canonicalArguments(block.arguments) === canonicalArguments(slot.text)) return;
      parts = textParts(block.arguments);
    } else if (block.kind === "tool-result") parts = resultParts(block);
    else parts = ("parts" in event ? event.parts : []).toSpliced(slot.part, 1, ...partsOf([block]));
    this.scribe.add({ type: "message.revised", of: event.seq, parts, reason: "the agent sent it in a changed form" });
  }
}

export function weaveRequest(input: WeaveInput, scribe: Scribe): Weave {
  const weaver = new Weaver(input, scribe);
  weaver.run();
  return weaver.weave;
}
