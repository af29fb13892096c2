import type { RequestOutline } from "@context-lab/api";
import type { Conversation, TurnEntry } from "@context-lab/core";
import { type ComponentType, createContext, useContext } from "react";
import type { Events } from "../data/history.ts";
import type { HeldBy } from "./margin.ts";

export interface EventRowProps {
  seq: number;
  entry: TurnEntry;
}

/** The conversation that rows are of: the one on screen, or a sub-agent that is opened inside it. */
export interface Reading {
  conversation: Conversation;
  events: Events;
  rounds: readonly RequestOutline[];
  /** The rounds whose reply is not whole. */
  unfinished: readonly RequestOutline[];
  subAgents: readonly Conversation[];
  /** The event whose row is open. */
  current: number | null;
  select(seq: number | null): void;
  /** The component for an event, with which a sub-agent's row lists rows of its own. */
  Row: ComponentType<EventRowProps>;
  /** A sub-agent's rows have no ticks and no margin, and nothing is traced in them. */
  onScreen: {
    heldBy: HeldBy | undefined;
    /** The last event of the selected request's step. */
    replyEnd: number;
    traced: ReadonlySet<number>;
  } | null;
}

export const ReadingContext = createContext<Reading | null>(null);

export function useReading(): Reading {
  const reading = useContext(ReadingContext);
  if (!reading) throw new Error("useReading needs a history list around it.");
  return reading;
}
