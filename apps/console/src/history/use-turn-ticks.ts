import { fromRanges, isSettled, type TurnEntry } from "@context-lab/core";
import { useRef } from "react";
import { hasPolicy } from "../conversation/draft.ts";
import { useScreen } from "../conversation/screen.ts";
import { withTicks } from "../conversation/ticks.ts";

export interface TurnTick {
  on: boolean;
  pinned: boolean;
  disabled: boolean;
}

export interface TurnTicks {
  /** Null for a turn that cannot be ticked: one that is running, or that the replayed request does not follow. */
  tickOf(entry: TurnEntry): TurnTick | null;
  /** With `range`, every turn from the last one changed goes the same way. */
  toggle(turn: number, range: boolean): void;
}

export function useTurnTicks(): TurnTicks {
  const { ticks } = useScreen();
  const pins = new Set(hasPolicy(ticks.draft) ? ticks.selection.turns : []);
  const lastTicked = useRef<number>(undefined);
  return {
    tickOf(entry) {
      const { turn } = entry;
      const hasTick = turn > 0 && turn <= ticks.facts.scope.earlier && isSettled(entry);
      return hasTick ? { on: ticks.turns.has(turn), pinned: pins.has(turn), disabled: !ticks.isReady } : null;
    },
    toggle(turn, range) {
      const anchor = range ? (lastTicked.current ?? turn) : turn;
      lastTicked.current = turn;
      const turnsToChange = fromRanges([{ from: Math.min(anchor, turn), to: Math.max(anchor, turn) }]);
      ticks.change(withTicks(ticks.draft, ticks.facts, turnsToChange, !ticks.turns.has(turn)));
    },
  };
}
