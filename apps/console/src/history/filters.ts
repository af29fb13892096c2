import type { EventHead } from "@context-lab/analysis";
import type { RequestOutline } from "@context-lab/api";
import { sortedUnique, type TurnEntry } from "@context-lab/core";
import { turnAt } from "./rows.ts";
import { rowEventOf } from "./steps.ts";

export const FILTERS = {
  messages: { name: "Messages", keeps: ({ kind }) => kind === "message" || kind === "drop" },
  calls: { name: "Calls", keeps: ({ kind }) => kind === "call" || kind === "result" },
  edits: { name: "Edits", keeps: ({ writes }) => writes === true },
  errors: { name: "Errors", keeps: ({ failed }) => failed === true },
  cut: { name: "Cut results", keeps: ({ cut }) => cut === true },
  injected: { name: "Injected text", keeps: ({ kind }) => kind === "injected" },
} satisfies Record<string, { name: string; keeps(head: EventHead): boolean }>;
export type Filter = keyof typeof FILTERS;

export function isFilter(name: string | null): name is Filter {
  return name !== null && Object.hasOwn(FILTERS, name);
}

/** The events whose rows a filter keeps. A result that passes keeps the row of its call. */
export function filteredEvents(
  filter: Filter,
  heads: readonly EventHead[],
  turns: readonly TurnEntry[],
  rounds: readonly RequestOutline[],
): number[] {
  return sortedUnique(
    heads.filter(FILTERS[filter].keeps).map((head) => {
      const entry = turnAt(turns, head.seq);
      return entry ? rowEventOf(rounds, entry, head) : head.seq;
    }),
  );
}
