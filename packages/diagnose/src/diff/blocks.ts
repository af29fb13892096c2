import { type Block, canonicalJson, type ManifestBlock } from "@context-lab/core";
import type { Json } from "@context-lab/wire";
import { diffArrays } from "diff";
import { isSameBlock } from "../same-block.ts";

export interface DiffBlock {
  block: Block;
  traced: ManifestBlock;
  /** The turn that it is history of. Null in the front and the tail. */
  turn: number | null;
}

export type BlockChange =
  | {
      kind: "same" | "added" | "removed";
      blocks: DiffBlock[] /** The blocks are all that the request holds of these turns. */;
      wholeTurns: number[];
    }
  | { kind: "changed" | "moved"; before: DiffBlock; after: DiffBlock };

/** What makes two blocks the same one, whatever they now say: a tool's name, an event, or else the content itself. */
function identitiesOf(side: readonly DiffBlock[], sameHistory: boolean): string[] {
  const uses = new Map<string, number>();
  return side.map(({ block, traced: { source, events, piece } }) => {
    const isTraced = sameHistory && events.length > 0 && !source;
    const identity =
      block.kind === "tool-definition"
        ? `tool ${block.name}`
        : isTraced
          ? `${block.kind} ${events[0]} ${piece ?? ""}`
          : source && source !== "edit" && source !== "request"
            ? `${block.kind} ${source}`
            : JSON.stringify(block);
    const use = uses.get(identity) ?? 0;
    uses.set(identity, use + 1);
    return `${use} ${identity}`;
  });
}

/** Pairs each block of `after` with one of `before`, and says which pairs kept their order. */
function pairUp(
  before: readonly DiffBlock[],
  after: readonly DiffBlock[],
  sameHistory: boolean,
): { from: (number | undefined)[]; inOrder: Set<number> } {
  const places = new Map(identitiesOf(before, sameHistory).map((identity, at) => [identity, at]));
  const from = identitiesOf(after, sameHistory).map((identity) => places.get(identity));
  const common = from.filter((place) => place !== undefined);
  const inOrder = new Set(
    diffArrays(
      common.toSorted((a, b) => a - b),
      common,
    ).flatMap(({ added, removed, value }) => (added || removed ? [] : value)),
  );

  // Without events to go by, a new block that stands where one of its kind went is that block, changed.
  const taken = new Set(common);
  let next = 0;
  for (const [at, { block, traced }] of after.entries()) {
    const place = from[at];
    const gone = before[next];
    const mayBeEdit = !sameHistory || traced.source === "edit" || gone?.traced.source === "edit";
    if (place !== undefined) next = inOrder.has(place) ? place + 1 : next;
    else if (mayBeEdit && !taken.has(next) && gone?.block.kind === block.kind && block.kind !== "tool-definition") {
      from[at] = next;
      inOrder.add(next++);
    }
  }
  return { from, inOrder };
}

/** From one request to another, block by block. With `sameHistory`, their events are numbered alike. */
export function diffBlocks(
  before: readonly DiffBlock[],
  after: readonly DiffBlock[],
  sameHistory: boolean,
): BlockChange[] {
  const { from, inOrder } = pairUp(before, after, sameHistory);
  const paired = new Set(from);
  const turnsKept = (side: readonly DiffBlock[], isKept: (at: number) => boolean): Set<number | null> =>
    new Set(side.filter((_, at) => isKept(at)).map(({ turn }) => turn));
  const kept = {
    removed: turnsKept(before, (at) => paired.has(at)),
    added: turnsKept(after, (at) => from[at] !== undefined),
  };

  const changes: BlockChange[] = [];
  const add = (kind: "same" | "added" | "removed", block: DiffBlock): void => {
    const turn = kind !== "same" && !kept[kind].has(block.turn) ? block.turn : null;
    let run = changes.at(-1);
    if (!run || !("blocks" in run) || run.kind !== kind || run.wholeTurns.length > 0 !== (turn !== null)) {
      run = { kind, blocks: [], wholeTurns: [] };
      changes.push(run);
    }
    run.blocks.push(block);
    if (turn !== null && run.wholeTurns.at(-1) !== turn) run.wholeTurns.push(turn);
  };
  let passed = 0;
  const removeBefore = (place: number): void => {
    for (; passed < place; passed++) {
      const block = before[passed];
      if (block && !paired.has(passed)) add("removed", block);
    }
  };
  for (const [at, block] of after.entries()) {
    const place = from[at];
    const earlier = before[place ?? -1];
    if (place !== undefined && inOrder.has(place)) removeBefore(place);
    if (place === undefined || !earlier) add("added", block);
    else if (!isSameBlock(earlier.block, block.block)) changes.push({ kind: "changed", before: earlier, after: block });
    else if (inOrder.has(place)) add("same", block);
    else changes.push({ kind: "moved", before: earlier, after: block });
  }
  removeBefore(before.length);
  return changes;
}

const CONTENT = new Set(["messages", "input", "system", "instructions", "tools"]);

/** The members that differ besides those that hold blocks, each as JSON. An absent one is undefined. */
export function diffSettings(
  before: Json,
  after: Json,
): { name: string; before: string | undefined; after: string | undefined }[] {
  return [...new Set([...Object.keys(before), ...Object.keys(after)])]
    .filter((name) => !CONTENT.has(name) && canonicalJson(before[name]) !== canonicalJson(after[name]))
    .map((name) => ({ name, before: JSON.stringify(before[name]), after: JSON.stringify(after[name]) }));
}
