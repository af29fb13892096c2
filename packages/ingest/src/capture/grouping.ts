import { CONVERSATION_HEADER, type Conversation } from "@context-lab/core";
import type { Naming, ReadingDesk } from "@context-lab/store";
import { continuationOf } from "@context-lab/wire";
import { type Alignment, align, isCompaction, sequenceOf } from "./alignment.ts";
import { childOf, delegation, forkedFrom } from "./delegation.ts";
import { hasSameFront } from "./fronts.ts";
import { bestOverlap, type Call, type Overlap, orphanResults, overlapOf } from "./overlap.ts";
import { CANDIDATES, type Scope } from "./scope.ts";
import { SideJobs } from "./side-jobs.ts";
import { summarisedAmong } from "./summaries.ts";
import type { Thread } from "./thread.ts";

const FAMILY = 24;
const PROBES = 12;

/** Where a call belongs. Without a thread, it opens a conversation. */
export interface Home {
  thread?: Thread;
  alignment?: Alignment;
  parent?: Conversation["parent"];
  /** A mark by which later calls find it. */
  mark?: string;
  why: string;
}

/** Decides which conversation a call belongs to. */
export class Grouping {
  private readonly desk: ReadingDesk;
  private readonly scope: Scope;
  private readonly call: Call;

  constructor(desk: ReadingDesk, scope: Scope, call: Call) {
    this.desk = desk;
    this.scope = scope;
    this.call = call;
  }

  async home(): Promise<Home> {
    const { reading } = this.call;
    const home = await this.nearest();
    const { thread } = home;
    if (!thread || this.isSideCall) return home;

    // A call may hold a conversation's messages, or bear its name, and still be no part of it.
    const alignment = home.alignment ?? align(reading.blocks, thread);
    const parent = forkedFrom(reading, alignment, thread);
    if (parent) return { parent, why: "it inherits the history of a conversation in which a call gave it its task" };
    const jobs = new SideJobs(this.desk, this.scope, reading);
    if (!(await jobs.isOne(thread, alignment))) return { ...home, alignment };
    const mark = jobs.markBeside(thread);
    const [beside] = await this.threads(await this.marked(mark, 1));
    return { thread: beside, mark, why: "it takes up another conversation's messages under other instructions" };
  }

  private async nearest(): Promise<Home> {
    const { naming } = this.call.reading;
    if (naming) return this.byName(naming);
    const [continued] = await this.threads(await this.continued());
    if (continued) return { thread: continued, why: "it points to a response in this conversation" };
    const overlap = await this.overlap(await this.similar());
    if (overlap?.why) return { ...overlap, why: overlap.why };
    if (this.isSideCall)
      return overlap?.alignment.slots.size
        ? { ...overlap, why: "it holds messages of this conversation" }
        : this.stray();
    return this.withoutOverlap();
  }

  /** A side call adds nothing to a history, so it may join one on slighter grounds. */
  private get isSideCall(): boolean {
    return this.call.capture.purpose !== "round" || this.call.reading.unreadable !== null;
  }

  private async threads(ids: readonly string[]): Promise<Thread[]> {
    const threads: Thread[] = [];
    for (const id of ids) threads.push(await this.scope.thread(this.desk, id));
    return threads;
  }

  private async marked(mark: string, limit: number): Promise<string[]> {
    return (await this.desk.marked(mark, limit)).map(({ conversation }) => conversation);
  }

  /** The conversation of the response that the call goes on from. */
  private async continued(): Promise<string[]> {
    const { capture, reading } = this.call;
    const name = continuationOf(capture.format, reading.body);
    return name === null ? [] : this.marked(this.scope.mark("held", `${capture.format} ${name}`), 1);
  }

  private similar(): Promise<string[]> {
    const { sequence, body } = sequenceOf(this.call.reading.blocks);
    const known = body > 0 ? sequence.slice(0, body) : sequence;
    const probes = new Set(
      [...known.slice(0, PROBES / 3), ...known.slice(-PROBES)].map(({ key }) => this.scope.mark("message", key)),
    );
    const answered = orphanResults(this.call.reading).slice(-PROBES);
    return this.desk.bearing([...probes, ...answered.map((id) => this.scope.mark("call", id))], CANDIDATES);
  }

  private async overlap(ids: readonly string[]): Promise<Overlap | undefined> {
    const all: Overlap[] = [];
    for (const thread of await this.threads(ids))
      all.push(overlapOf(this.call, thread, await this.desk.latestRound(thread.id)));
    return bestOverlap(all.filter(({ why }) => why !== null)) ?? bestOverlap(all);
  }

  /** One name can cover an agent, its sub-agents, and side jobs such as writing a title. Each gets a conversation. */
  private async byName({ source, id, parent }: Naming): Promise<Home> {
    const { reading } = this.call;
    const why = `${source} names it`;
    const family = await this.marked(this.scope.mark("name", id), FAMILY);
    if (family.length === 0) {
      const [above] = await this.threads(parent ? await this.marked(this.scope.mark("name", parent), 1) : []);
      return { why, parent: above ? childOf(above) : null };
    }
    const [continued] = await this.threads((await this.continued()).filter((each) => family.includes(each)));
    if (continued && source !== "conversation") return { thread: continued, why };
    const overlap = await this.overlap(family);
    if (overlap?.why) return { ...overlap, why };
    const threads = await this.threads(family);
    const delegated = threads.map((thread) => delegation(reading, thread)).find(Boolean);
    if (delegated && !this.isSideCall) return { why: `${why}, and a call there gave it its task`, parent: delegated };
    const sameAgent = threads.find((thread) => hasSameFront(reading, thread));
    const waiting = threads.find((thread) => thread.openCalls().length > 0);
    // A user's own name is overruled only for what is plainly a sub-agent.
    const isOverruled = !this.isSideCall && (source !== CONVERSATION_HEADER || waiting !== undefined);
    const thread = sameAgent ?? (isOverruled ? undefined : threads[0]);
    return thread
      ? { thread, why }
      : {
          why: `${why}, but its instructions and messages are another agent's`,
          parent: waiting ? childOf(waiting) : null,
        };
  }

  /** Calls that belong nowhere share a conversation without events. */
  private async stray(): Promise<Home> {
    const [thread] = await this.threads(await this.marked(this.scope.mark("stray"), 1));
    return { ...(thread?.events.length === 0 && { thread }), why: "it belongs to no conversation that was seen" };
  }

  private async withoutOverlap(): Promise<Home> {
    const { reading } = this.call;
    const sealed = reading.blocks.findLast(({ block }) => isCompaction(block))?.key;
    const [source] = await this.threads(sealed ? await this.marked(this.scope.mark("message", sealed), 1) : []);
    if (source) return { thread: source, why: "it holds the provider's compaction of this conversation" };

    const { sequence, body } = sequenceOf(reading.blocks);
    const [opening] = sequence;
    const [counted] = await this.threads(await this.marked(this.scope.mark("stray", opening?.key ?? "-"), 1));
    if (counted?.events.length === 0) return { thread: counted, why: "a token count of it came first" };

    const recent = await this.scope.recent(this.desk);
    // Marks find only messages that came back as they were.
    const changed = body > 0 ? await this.overlap(recent.map(({ id }) => id)) : undefined;
    if (changed?.why) return { ...changed, why: changed.why };
    const parent = recent.map((thread) => delegation(reading, thread)).find(Boolean);
    if (parent) return { parent, why: "a call in another conversation gave it its task" };
    const thread = summarisedAmong(recent, reading);
    return thread
      ? { thread, why: "it opens with the summary that the model wrote of this conversation" }
      : { why: "it repeats no conversation that was seen" };
  }
}
