import { textOf } from "@context-lab/core";
import type { ReadingDesk } from "@context-lab/store";
import type { Alignment } from "./alignment.ts";
import { areOwnInstructions, hasSameFront, instructionsOf, longest } from "./fronts.ts";
import type { Reading } from "./reading.ts";
import type { Scope } from "./scope.ts";
import type { Thread } from "./thread.ts";

/**
 * Tells side jobs (a guardrail, a title, a rewritten question) from handoffs. Both bring a conversation's messages under
 * other instructions. They differ in whether the conversation goes on from the reply, which shows one call later, so
 * that is remembered of the instructions for the whole scope.
 */
export class SideJobs {
  private readonly desk: ReadingDesk;
  private readonly scope: Scope;
  private readonly reading: Reading;
  private readonly instructions: string;

  constructor(desk: ReadingDesk, scope: Scope, reading: Reading) {
    this.desk = desk;
    this.scope = scope;
    this.reading = reading;
    this.instructions = instructionsOf(reading);
  }

  /** The mark of the conversation that holds this job's calls beside another. */
  markBeside(thread: Thread): string {
    return this.scope.mark("beside", `${thread.id} ${this.instructions}`);
  }

  async isOne(thread: Thread, alignment: Alignment): Promise<boolean> {
    const { instructions } = this;
    if (instructions === "" || hasSameFront(this.reading, thread) || this.answersOpenCall(thread)) return false;
    if (await this.isKnownAs("agent", instructions)) return false;
    if (await this.isKnownAs("job", instructions)) return true;
    if (!asksAgain(thread, alignment) || thread.openCalls().length > 0) return false;
    const answerer = await this.latestInstructions(thread);
    return answerer !== null && (areOwnInstructions(answerer, thread) || this.isKnownAs("agent", answerer));
  }

  /** Marks for what a call shows of the instructions of the one before it. Ask before the call is woven in. */
  async lessons(thread: Thread, alignment: Alignment): Promise<string[]> {
    const end = thread.slots.at(-1);
    if (end?.role !== "model") return [];
    const isOwn = areOwnInstructions(this.instructions, thread);
    if (isOwn && !thread.hasOtherInstructions)
      return chatsOn(thread, alignment) ? [this.scope.mark("agent", this.instructions)] : [];
    const held = [...alignment.slots.values()];
    const goesOn = held.some(({ event }) => event === end.event);
    const before = await this.latestInstructions(thread);
    if (!before || before === this.instructions) return [];
    const wasOwn = areOwnInstructions(before, thread);
    if (goesOn) return wasOwn && isOwn ? [] : [this.scope.mark("agent", before)];
    // Where two strangers answer one prompt, either may be the job.
    const passesOver = held.some(({ role }) => role === "model") && (isOwn || !asksAgain(thread, alignment));
    const wasJob = passesOver && !wasOwn && thread.openCalls().length === 0;
    return wasJob ? [this.scope.mark("job", before)] : [];
  }

  private answersOpenCall(thread: Thread): boolean {
    const open = new Set(thread.openCalls().map(({ callId }) => callId));
    return this.reading.blocks.some(({ block }) => block.kind === "tool-result" && open.has(block.id));
  }

  private async isKnownAs(kind: "agent" | "job", instructions: string): Promise<boolean> {
    return (await this.desk.marked(this.scope.mark(kind, instructions), 1)).length > 0;
  }

  /** The instructions of a conversation's latest request. */
  private async latestInstructions(thread: Thread): Promise<string | null> {
    const latest = await this.desk.latestRound(thread.id);
    const blocks = latest && (await this.desk.provenance(latest.id))?.derivation.blocks;
    if (!blocks) return null;
    const own = blocks.filter(({ part, kind }) => part === "front" && kind === "system");
    const events = own.map(({ events }) => thread.events[(events.at(-1) ?? 0) - 1]);
    return longest(events.map((event) => (event && "parts" in event ? textOf(event.parts) : "")));
  }
}

/** Whether a conversation that began with another's history, as a job's does, gets a new prompt after its own reply. */
function chatsOn({ slots, openedAt }: Thread, { sequence, body }: Alignment): boolean {
  const inherited = (slots.find(({ role }) => role === "model")?.event.seq ?? openedAt) < openedAt;
  return inherited && sequence.length > body && slots.at(-1)?.forms.has(sequence[body - 1]?.key ?? "") === true;
}

/** Whether a request ends on a prompt that already has its answer. */
function asksAgain(thread: Thread, { sequence, slots }: Alignment): boolean {
  const last = sequence.at(-1);
  return last !== undefined && slots.get(last)?.role === "user" && thread.slots.at(-1)?.role === "model";
}
