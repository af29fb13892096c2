import {
  type Block,
  countBlocks,
  type Dialect,
  type Event,
  type Exclusions,
  type Format,
  groupByTurn,
  NO_EXCLUSIONS,
  type Note,
  type RequestPart,
  renderTurn,
  stepOf,
  type TokenCounter,
  type TracedBlock,
  wireName,
} from "@context-lab/core";
import { recordsIn } from "../fields.ts";
import { CODECS } from "../formats.ts";
import type { Piece } from "./pieces.ts";

/** A prompt, or a whole step: what can be taken out of a captured request or put back into it. */
export interface Unit {
  /** The number of its first event. */
  seq: number;
  turn: number;
  events: Event[];
}

/** The prompts and steps among some events. What an agent injected is neither: it has no place of its own in time. */
export function unitsIn(events: readonly Event[]): Unit[] {
  const units = new Map<number, Unit>();
  for (const event of events) {
    const opens = event.type === "user.message" || (event.type === "model.message" && !event.injected);
    if (opens) units.set(event.seq, { seq: event.seq, turn: event.turn, events: [event] });
    else if (event.type === "tool.call" || event.type === "tool.result") units.get(event.step ?? 0)?.events.push(event);
  }
  return [...units.values()];
}

/**
 * Replies that follow each other with nothing between them answer the same prompt. Only one of them can be sent: the
 * last before other instructions came in, since what follows those is a remark on the answer, such as a guardrail's.
 */
function discardedReplies(units: readonly Unit[], isHeld: (unit: Unit) => boolean, events: readonly Event[]): Unit[] {
  const runs: Unit[][] = [];
  for (const unit of units) {
    const before = runs.at(-1)?.at(-1)?.events.at(-1)?.type;
    const follows = (before === "model.message" || before === "tool.call") && unit.events[0]?.type === "model.message";
    if (follows) runs.at(-1)?.push(unit);
    else runs.push([unit]);
  }
  return runs.flatMap((run) => {
    const first = run[0]?.seq ?? 0;
    const change = run.length > 1 && events.find(({ type, seq }) => type === "system.message" && seq > first);
    const answer = run.findLast(({ seq }) => !change || seq < change.seq);
    return run.filter((unit) => !isHeld(unit) && (run.some(isHeld) || unit !== answer));
  });
}

/** The units that a request lacks, or holds with a call or a result missing. `held` has the events in it. Those of a `restore` count as missing. */
export function missingUnits(
  events: readonly Event[],
  held: ReadonlySet<number>,
  exclusions: Exclusions,
  turn: number,
  restore: readonly number[] = [],
): Unit[] {
  const isHeld = (unit: Unit): boolean => unit.events.some(({ seq }) => held.has(seq));
  const isBroken = (unit: Unit): boolean =>
    unit.events.some((event) => restore.includes(event.seq) || (stepOf(event) !== event.seq && !held.has(event.seq)));
  return [...groupByTurn(events)].flatMap(([own, ofTurn]) => {
    const all = unitsIn(ofTurn);
    // What follows the end of the request in its own turn is an answer to it.
    const units = own === turn && all.some(isHeld) ? all.slice(0, all.findLastIndex(isHeld) + 1) : all;
    const discarded = new Set(discardedReplies(units, isHeld, ofTurn));
    return units.filter(
      (unit) =>
        !discarded.has(unit) &&
        (!isHeld(unit) || isBroken(unit)) &&
        !unit.events.some((event) => exclusions.reasonToOmit(event)),
    );
  });
}

/** The id to send for each call, by the number of its event: its own, unless the format would refuse that. */
function chooseIds(
  events: readonly Event[],
  { uniqueCallIds, callIdPattern }: Dialect,
  taken: Set<string>,
): { ids: Map<string, string>; renamings: Note[] } {
  const ids = new Map<string, string>();
  const renamings: Note[] = [];
  for (const { seq, callId } of events.filter((event) => event.type === "tool.call")) {
    const fits = callIdPattern.test(callId) && !(uniqueCallIds && taken.has(callId));
    const id = fits ? callId : `${wireName(callId).slice(0, 48)}_${seq}`;
    if (!fits) renamings.push({ kind: "renamed", events: [seq], reason: `the call ${callId} is sent as ${id}` });
    ids.set(`${seq}`, id);
    taken.add(id);
  }
  return { ids, renamings };
}

/** Writes blocks as messages of a format. */
export async function writeBlocks(
  format: Format,
  written: readonly TracedBlock[],
  part: RequestPart,
  count: TokenCounter,
): Promise<Piece[]> {
  const codec = CODECS[format];
  const counted = await countBlocks(written, count);
  return recordsIn(
    codec.writeRequest(
      "",
      counted.map(({ block }) => block),
      [],
    )[codec.list],
  ).flatMap((message) => {
    const { role, blocks } = codec.readMessage(message, codec.list);
    const item = { raw: JSON.stringify(message), role, size: blocks.length };
    return counted
      .splice(0, blocks.length)
      .map(
        ({ block, ...traced }, index): Piece => ({ item, index, block, traced: { part, kind: block.kind, ...traced } }),
      );
  });
}

/** Writes a unit as its format would have sent it, without its reasoning. Its calls' ids are added to `taken`. */
export async function writeUnit(
  format: Format,
  { events }: Unit,
  part: RequestPart,
  taken: Set<string>,
  count: TokenCounter,
): Promise<{ pieces: Piece[]; notes: Note[] }> {
  const codec = CODECS[format];
  const { ids, renamings } = chooseIds(events, codec.dialect, taken);
  const withId = (block: Block): Block => ("id" in block ? { ...block, id: ids.get(block.id) ?? block.id } : block);
  const rendered = renderTurn(events, codec.dialect, NO_EXCLUSIONS);
  const sent = rendered.blocks.filter(({ block }) => block.kind !== "reasoning");
  const pieces = await writeBlocks(
    format,
    sent.map((traced) => ({ ...traced, block: withId(traced.block) })),
    part,
    count,
  );
  const reason = "a step that is put back goes without its reasoning";
  const omitted: Note[] =
    sent.length < rendered.blocks.length ? [{ kind: "omitted", events: [events[0]?.seq ?? 0], reason }] : [];
  return { pieces, notes: [...rendered.notes, ...renamings, ...omitted] };
}
