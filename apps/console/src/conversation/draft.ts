import { heldTurns, messageOf, Selection, select, sortedUnique, type TurnEntry } from "@context-lab/core";

/**
 * What the checkboxes say. With no policy, every turn is ticked but those in `off`, so a new turn arrives ticked.
 * With one, the ticks follow from it.
 */
export interface Draft {
  policy: Omit<Selection, "without"> | null;
  off: number[];
  /** Steps, by the number of their model message. */
  without: number[];
}

export const EVERY_TURN: Draft = { policy: null, off: [], without: [] };

export interface Ticks {
  turns: ReadonlySet<number>;
  tokens: number;
  /** Why the policy cannot be met. */
  problem: string | null;
}

function turnCount(turns: readonly TurnEntry[]): number {
  return turns.findLast(({ status }) => status !== "waiting")?.turn ?? 0;
}

function upTo(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index + 1);
}

export function noTurns(count: number): Draft {
  return { ...EVERY_TURN, off: upTo(count) };
}

/** The ticks with which a captured request's replay changes nothing. */
export function draftAsCaptured({ turns = [], without = [] }: Selection, turn: number): Draft {
  const held = new Set(turns);
  return { policy: null, off: upTo(turn - 1).filter((each) => !held.has(each)), without };
}

/** Whether its policy picks by the prompt or makes new text, which no tick can stand for. */
export function recalls({ policy }: Draft): boolean {
  return policy?.retrieve !== undefined || Boolean(policy?.summary);
}

export function selectionOf({ policy, off, without }: Draft, count: number): Selection {
  const unticked = new Set(off);
  const picking = policy ?? (off.length === 0 ? {} : { turns: upTo(count).filter((turn) => !unticked.has(turn)) });
  return without.length > 0 ? { ...picking, without } : picking;
}

/**
 * Runs the same selection code as the server, over the turn index. A policy counts back from the turn `from`, which is that of a
 * replayed request, or else from the end. Of later turns, only pins are ticked.
 */
export function ticksOf(draft: Draft, turns: readonly TurnEntry[], from?: number): Ticks {
  const sizes = new Map(turns.map(({ turn, tokens }) => [turn, tokens ?? 0]));
  const tokensOf = (turn: number): number => sizes.get(turn) ?? 0;
  const count = turnCount(turns);
  const ticks = (ticked: number[], problem: string | null): Ticks => ({
    turns: new Set(ticked),
    tokens: ticked.reduce((sum, turn) => sum + tokensOf(turn), 0),
    problem,
  });
  try {
    const earlier = draft.policy && from !== undefined ? Math.max(0, from - 1) : count;
    const later = draft.policy?.turns?.filter((turn) => turn > earlier) ?? [];
    return ticks([...heldTurns(select(selectionOf(draft, count), earlier, tokensOf)), ...later], null);
  } catch (error) {
    return ticks(draft.policy?.turns ?? [], messageOf(error));
  }
}

/** Under a policy, a tick pins a turn. Unticking what the policy itself picked leaves the policy for plain ticks. */
export function withTicks(
  draft: Draft,
  turns: readonly TurnEntry[],
  changed: readonly number[],
  on: boolean,
  from?: number,
): Draft {
  const touched = new Set(changed);
  const edit = (numbers: readonly number[], add: boolean): number[] =>
    add ? sortedUnique([...numbers, ...changed]) : numbers.filter((turn) => !touched.has(turn));
  if (!draft.policy) return { ...draft, off: edit(draft.off, !on) };

  const count = turnCount(turns);
  // Pins alone would pick nothing else, so a policy of only a budget says that all turns are still candidates.
  const pinned = {
    ...draft,
    policy: { ...(!recalls(draft) && { recent: count }), ...draft.policy, turns: edit(draft.policy.turns ?? [], on) },
  };
  const ticked = ticksOf(pinned, turns, from).turns;
  if (on || !changed.some((turn) => ticked.has(turn))) return pinned;
  const before = ticksOf(draft, turns, from).turns;
  return { ...draft, policy: null, off: upTo(count).filter((turn) => !before.has(turn) || touched.has(turn)) };
}

export function withStep(draft: Draft, step: number, on: boolean): Draft {
  return {
    ...draft,
    without: on ? draft.without.filter((seq) => seq !== step) : sortedUnique([...draft.without, step]),
  };
}

/** A replay takes the policy itself, or else the ticks. It ignores the turns and steps from its own moment on. */
export function replaySelection(draft: Draft, request: { turn: number; upTo: number }): Selection {
  const without = draft.without.filter((seq) => seq <= request.upTo);
  const off = new Set(draft.off);
  const picking = draft.policy ?? { turns: upTo(request.turn - 1).filter((turn) => !off.has(turn)) };
  return {
    ...picking,
    ...(picking.turns && { turns: picking.turns.filter((turn) => turn < request.turn) }),
    ...(without.length > 0 && { without }),
  };
}

/** A draft belongs to a conversation or, in a capture, to one request. */
const storageKey = (owner: string): string => `draft:${owner}`;

export function storeDraft(owner: string, draft: Draft): void {
  sessionStorage.setItem(storageKey(owner), JSON.stringify(draft));
}

export function storedDraft(owner: string): Draft | null {
  const stored = sessionStorage.getItem(storageKey(owner));
  if (stored === null) return null;
  const { policy, off, without } = JSON.parse(stored);
  const lists = Selection.safeParse({ turns: off, without }).data;
  return { policy: Selection.safeParse(policy).data ?? null, off: lists?.turns ?? [], without: lists?.without ?? [] };
}
