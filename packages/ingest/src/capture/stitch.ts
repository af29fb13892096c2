import { blockText, excerpt, LIMITS, measureTurns, type TokenCounter } from "@context-lab/core";
import type { Desk, Mark, StoredBody, TokenCounts, Writer } from "@context-lab/store";
import { holdings } from "@context-lab/wire";
import { accountFor } from "./account.ts";
import { align, isCompaction, sequenceOf } from "./alignment.ts";
import { Grouping } from "./grouping.ts";
import { blockKey } from "./keys.ts";
import type { ReadOutcome } from "./outcome.ts";
import { type Call, repeatsCall } from "./overlap.ts";
import type { Reading } from "./reading.ts";
import type { Scope } from "./scope.ts";
import { Scribe } from "./scribe.ts";
import { SideJobs } from "./side-jobs.ts";
import { findSummary } from "./summaries.ts";
import { matchKnown, weaveRequest } from "./weave.ts";

const TITLE_CHARS = 60;
const STRAY_TITLE = "Calls outside any conversation";

/** What stitching works with, inside one write. */
export interface Bench {
  desk: Desk;
  scope: Scope;
  tally: { count: TokenCounter; unsaved: TokenCounts };
  /** The stem of the file that the calls come from, with which their titles begin. */
  file?: string;
}

function titleOf({ file }: Bench, { reading: { naming, blocks } }: Call, isChild: boolean): string {
  if (!isChild && naming?.title) return naming.title;
  const prompt = sequenceOf(blocks).sequence.find(({ block }) => block.kind === "user");
  const opening = excerpt(prompt ? blockText(prompt.block) : "", TITLE_CHARS) || "Captured conversation";
  return file === undefined ? opening : excerpt(`${file}: ${opening}`, LIMITS.titleChars);
}

/** Stores what a scribe has added, with its marks and the sizes of the turns that it has closed. */
async function keep(
  { scope, tally }: Bench,
  writer: Writer,
  { added, thread }: Scribe,
  marks: readonly Mark[] = [],
): Promise<void> {
  if (added.length > 0) await writer.append(added);
  const said = added.flatMap((event) => {
    const seq = event.type === "message.revised" ? event.of : event.seq;
    const keys = thread.slotsOf(seq).flatMap(({ forms }) => [...forms.keys()]);
    return keys.filter((key) => thread.places.has(key)).map((key) => ({ hash: scope.mark("message", key), seq }));
  });
  const called = added.flatMap((event) =>
    event.type === "tool.call" ? [{ hash: scope.mark("call", event.callId), seq: event.seq }] : [],
  );
  await writer.putMarks([...marks, ...said, ...called]);
  const closed = [...new Set(added.map(({ turn }) => turn))].filter((turn) => turn < thread.turn || thread.closing);
  const events = closed.map((turn) => thread.eventsOfTurn(turn));
  const sizes = await measureTurns(events.flat(), tally.count);
  await writer.keepTokens(
    closed.map((turn, index) => ({ turn, tokens: sizes.get(turn) ?? 0, lastSeq: events[index]?.at(-1)?.seq ?? 0 })),
    tally.unsaved,
  );
}

async function eventsHeldBy(desk: Desk, request: string | undefined): Promise<Set<number>> {
  const blocks = request === undefined ? [] : (await desk.provenance(request))?.derivation.blocks;
  return new Set(blocks?.flatMap(({ events }) => events));
}

/** Finds a call's conversation, adds what is new in it to the history, and saves it with its manifest. Returns its id. */
export async function stitchRequest(
  bench: Bench,
  call: Call,
  stored?: StoredBody,
): Promise<{ id: string; conversation: string }> {
  const { desk, scope } = bench;
  const { capture, reading } = call;
  const { blocks, naming, unreadable } = reading;
  const { at, format, purpose, body } = capture;
  const addsEvents = purpose === "round" && unreadable === null;

  const home = await new Grouping(desk, scope, call).home();
  const title = addsEvents ? titleOf(bench, call, Boolean(home.parent)) : (naming?.title ?? STRAY_TITLE);
  const writer = await (home.thread
    ? desk.writers.open(home.thread.id)
    : desk.writers.create({ title, origin: "capture", createdAt: at, parent: home.parent ?? null }));
  const conversation = writer.conversation.id;
  const thread = home.thread ?? (await scope.thread(desk, conversation));
  if (addsEvents && writer.conversation.title === STRAY_TITLE) await writer.rename(title);

  const latest = await desk.latestRound(conversation);
  const alignment = home.alignment ?? align(blocks, thread);
  const scribe = new Scribe(thread, at);
  const summary = addsEvents
    ? await findSummary(blocks, alignment, thread, {
        heldBefore: () => eventsHeldBy(desk, latest?.id),
        recent: () => scope.recent(desk),
      })
    : null;
  const lessons = addsEvents && !summary ? await new SideJobs(desk, scope, reading).lessons(thread, alignment) : [];
  const weave = addsEvents
    ? weaveRequest({ blocks, alignment, summary, lastCall: latest?.status }, scribe)
    : matchKnown(blocks, alignment, thread);

  const turn = addsEvents ? Math.max(thread.turn, 1) : thread.turn;
  const before = latest?.turn === turn ? latest : null;
  const movedOn = scribe.added.some(({ type }) => type === "tool.result" || type === "model.message");
  const isRetry = before !== null && !movedOn && repeatsCall(call, before);
  const round = (before?.round ?? 0) + (isRetry ? 0 : 1);
  const id = await writer.addCaptured(
    {
      ...{ purpose, format, at, body, model: reading.model, context: reading.context, replayOf: null },
      round: purpose === "round" ? round : null,
      attempt: isRetry && purpose === "round" ? before.attempt + 1 : 1,
      state: { turn, upTo: thread.events.length, captured: true, agent: null, live: null },
      derivation: accountFor(blocks, weave, thread),
      exchange: { ...capture.exchange, grouping: home.why, ...(unreadable !== null && { unreadable }) },
    },
    stored,
  );
  if (addsEvents) scribe.add({ type: "request.saved", request: id, round });

  const isStray = !naming && thread.events.length === 0;
  const marks = [
    ...lessons,
    ...(home.mark ? [home.mark] : []),
    ...(home.thread ? [] : [scope.mark("member")]),
    ...(naming && !home.thread ? [scope.mark("name", naming.id)] : []),
    ...(isStray ? [scope.mark("stray"), scope.mark("stray", alignment.sequence[0]?.key ?? "")] : []),
  ];
  await keep(
    bench,
    writer,
    scribe,
    marks.map((hash) => ({ hash, seq: 0 })),
  );
  return { id, conversation };
}

/** Whether this very reply is in the history already: from a call that was made twice, or from a request that overtook it. */
async function isKnownReply(
  desk: Desk,
  request: string,
  { thread }: Scribe,
  { blocks }: ReadOutcome,
  turn: number,
): Promise<boolean> {
  const keys = blocks.filter(({ kind }) => kind !== "reasoning").flatMap((block) => blockKey(block) ?? []);
  const latest = keys.map((key) => thread.slots[thread.places.get(key)?.at(-1) ?? -1]?.event);
  if (keys.length === 0 || !latest.every((event) => event?.turn === turn)) return false;
  const held = await eventsHeldBy(desk, request);
  const end = thread.spoken[turn]?.findLast((seq) => held.has(seq)) ?? 0;
  return latest.every((event) => (event?.seq ?? 0) > end);
}

/** Records how a call ended, and adds its reply to the history. */
export async function stitchOutcome(bench: Bench, id: string, reading: Reading, outcome: ReadOutcome): Promise<void> {
  const { desk, scope } = bench;
  const { conversation, purpose, turn, format } = await desk.summary(id);
  const writer = await desk.writers.open(conversation);
  await writer.finishRequest(id, outcome);
  if (purpose === "summary") {
    const keys = outcome.blocks.filter(isCompaction).flatMap((block) => blockKey(block) ?? []);
    await writer.putMarks(keys.map((key) => ({ hash: scope.mark("message", key), seq: 0 })));
  }
  if (purpose !== "round" || reading.unreadable !== null) return;

  const scribe = new Scribe(await scope.thread(desk, conversation), outcome.at);
  const { blocks, status, reply } = outcome;
  if (reply && !(await isKnownReply(desk, id, scribe, outcome, turn))) scribe.step(blocks, { request: id });
  if (scribe.thread.turn === turn) {
    // A failed call leaves its turn open, since the client may well try again.
    if (status === "interrupted") scribe.close("interrupted");
    else if (reply && !blocks.some(({ kind }) => kind === "tool-call")) scribe.close("completed");
  }
  const names = reply ? holdings(format, reading.body, reply) : [];
  await keep(
    bench,
    writer,
    scribe,
    names.map((name) => ({ hash: scope.mark("held", `${format} ${name}`), seq: 0, request: id })),
  );
}

/** For a recording that has ended: nothing more will close its last turn. */
export async function closeRecording(bench: Bench, conversation: string): Promise<Writer> {
  const { desk, scope } = bench;
  const thread = await scope.thread(desk, conversation);
  const scribe = new Scribe(thread, thread.events.at(-1)?.at ?? "");
  scribe.closeOpenTurn((await desk.latestRound(conversation))?.status);
  const writer = await desk.writers.open(conversation);
  await keep(bench, writer, scribe);
  return writer;
}
