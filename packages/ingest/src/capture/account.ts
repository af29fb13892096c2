import {
  type Derivation,
  inRange,
  type ManifestBlock,
  type Note,
  overrideDecisions,
  plural,
  type RequestPart,
  type TurnDecision,
  type Verdict,
} from "@context-lab/core";
import type { ReadBlock } from "./reading.ts";
import type { Slot, Thread } from "./thread.ts";
import type { Weave } from "./weave.ts";

function eventsBehind({ key }: ReadBlock, found: Slot | number | undefined, thread: Thread): number[] {
  if (typeof found !== "object") return found === undefined ? [] : [found];
  const { event, forms } = found;
  const revision = forms.get(key ?? "");
  // A message without parts has no block of its own, so its first call stands for it.
  const standsFor =
    event.type === "tool.call" && event.step === event.seq - 1 && thread.slotsOf(event.step).length === 0;
  const events = standsFor ? [event.step, event.seq] : [event.seq];
  return revision ? [...events, revision] : events;
}

function blocksOf(blocks: readonly ReadBlock[], weave: Weave, thread: Thread): ManifestBlock[] {
  const turnOf = (read: ReadBlock): number | undefined => {
    const found = weave.get(read);
    const isSpoken = typeof found === "object" && thread.floating.get(read.key ?? "") !== found;
    return isSpoken ? found.event.turn : undefined;
  };
  // This turn begins after the last block of an earlier one. Text that is in no turn goes with what follows it.
  const lastEarlier = blocks.findLastIndex((read) => (turnOf(read) ?? thread.turn) < thread.turn);
  return blocks.map((read, index) => {
    const { block, front, held, marked, pointer, tokens } = read;
    const found = weave.get(read);
    const isHistory =
      index <= lastEarlier || pointer || (typeof found === "object" && found.event.type === "history.compacted");
    const part: RequestPart = front || block.kind === "tool-definition" ? "front" : isHistory ? "history" : "turn";
    const traced: ManifestBlock = { part, kind: block.kind, events: eventsBehind(read, found, thread), tokens };
    if (found === undefined) traced.source = pointer ? "unknown" : "request";
    if (typeof found === "object" && thread.slotsOf(found.event.seq).length > 1) traced.piece = found.part;
    if (marked) traced.cacheMarker = true;
    if (held) traced.held = true;
    return traced;
  });
}

function inferred(state: Verdict["state"], reason: string): Verdict {
  return { state, reason: `${reason} (inferred)`, inferred: true };
}

function decisionsOf(thread: Thread, held: ReadonlySet<number>, leansOnUnknown: boolean): TurnDecision[] {
  const counts = Array.from(
    { length: thread.turn },
    (_, turn) => (thread.spoken[turn] ?? []).filter((seq) => held.has(seq)).length,
  );
  const [first, last] = [counts.findIndex(Boolean), counts.findLastIndex(Boolean)];
  const verdicts = new Map<number, Verdict>();
  for (const [turn, count] of counts.entries()) {
    const spoken = thread.spoken[turn] ?? [];
    const missing = spoken.find((seq) => !held.has(seq));
    if (missing === undefined) continue;
    const compaction = thread.compactions.findLast(({ drops }) => inRange(drops, missing));
    const summary = compaction && thread.compactions.findLast(({ seq }) => seq >= compaction.seq && held.has(seq));
    if (count > 0)
      verdicts.set(turn, inferred("partial", `the agent left out ${plural(spoken.length - count, "event")}`));
    else if (summary) verdicts.set(turn, inferred("summarised", `replaced by the summary at event ${summary.seq}`));
    else if (leansOnUnknown)
      verdicts.set(turn, inferred("left-out", "not in the bytes, though the provider may hold it"));
    else if (first < 0) verdicts.set(turn, inferred("left-out", "the agent sent no earlier turn"));
    else if (turn < first) verdicts.set(turn, inferred("left-out", "the agent kept only later turns"));
    else
      verdicts.set(
        turn,
        inferred("left-out", turn > last ? "the agent went back to before it" : "the agent passed over it"),
      );
  }
  return overrideDecisions(
    [{ from: 1, to: thread.turn - 1, state: "included", reason: "the agent sent it" }],
    verdicts,
  );
}

function notesOf(blocks: readonly ReadBlock[], weave: Weave, thread: Thread, held: ReadonlySet<number>): Note[] {
  const notes: Note[] = [];
  const sent = new Set(weave.values());
  const steps = new Set<number>();
  for (const read of blocks) {
    const slot = weave.get(read);
    if (typeof slot !== "object") continue;
    const { event } = slot;
    const revision = slot.forms.get(read.key ?? "");
    if (revision)
      notes.push({ kind: "revised", events: [event.seq, revision], reason: "the agent sent it in a changed form" });
    steps.add(event.type === "tool.call" ? event.step : event.seq);
  }
  for (const seq of steps) {
    const unsent = thread.slotsOf(seq).filter((slot) => !sent.has(slot));
    if (unsent.length === 0) continue;
    for (const kind of new Set(unsent.map((slot) => slot.kind))) {
      const what = kind === "reasoning" ? "its reasoning" : `a part of its ${kind === "text" ? kind : "content"}`;
      notes.push({ kind: "omitted", events: [seq], reason: `the agent sent the message without ${what}` });
    }
  }
  for (const [turn, spoken = []] of thread.spoken.entries()) {
    const missing = spoken.filter((seq) => !held.has(seq));
    const isPartial = missing.length > 0 && (missing.length < spoken.length || turn === thread.turn);
    if (isPartial) notes.push({ kind: "omitted", events: missing, reason: "the agent did not send it (inferred)" });
  }
  return notes;
}

/** The manifest of a captured request, against the history that it has been woven into. */
export function accountFor(read: readonly ReadBlock[], weave: Weave, thread: Thread): Derivation {
  const blocks = blocksOf(read, weave, thread);
  const held = new Set(blocks.flatMap(({ events }) => events));
  const turns = decisionsOf(
    thread,
    held,
    read.some(({ pointer }) => pointer),
  );
  return {
    selection: null,
    turns,
    blocks,
    notes: notesOf(read, weave, thread, held),
    liveView: null,
    sources: [],
    cache: null,
  };
}
