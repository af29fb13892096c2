import type { Range } from "@context-lab/core";
import type { Virtualizer } from "@tanstack/react-virtual";
import { useLayoutEffect, useReducer, useRef, useState } from "react";
import { type HistoryRow, indexOfKey } from "./rows.ts";

const NEAR_END_PX = 48;

/** Rows to keep in view, by their keys. Where they do not all fit, `prefer` says which end shows. */
export interface RowsInView extends Range {
  prefer: "start" | "end";
  /** How much of what precedes them shows too, if the list has to move up. */
  lead?: number;
}

export type ScrollTarget = RowsInView | "end";

export interface Scroll {
  /** Events that arrived while the list was scrolled away from its end. */
  unseen: number;
  /** Scrolls to a target, and keeps it in view until the reader scrolls. */
  show(target: ScrollTarget): void;
  onScroll(): void;
}

interface Place {
  target: ScrollTarget | null;
  /** A row that must not move on screen, and where it began in the list. */
  anchor: { key: number; start: number } | null;
  top: number;
  isAtEnd: boolean;
  wasHidden: boolean;
  events: number;
}

/**
 * Rows change their heights as their events and the Markdown renderer load, and come and go as steps unfold. So after each
 * render the list is put back: at its target, or else where its top row was. New events are followed only from the end.
 */
export function useScroll(
  list: Virtualizer<HTMLDivElement, Element>,
  rows: readonly HistoryRow[],
  events: number,
  opening: ScrollTarget,
): Scroll {
  // The virtualiser scrolls to its opening offset as it mounts, which must not pass for the reader's doing.
  const place = useRef<Place>({
    target: opening,
    anchor: null,
    top: list.scrollOffset ?? 0,
    isAtEnd: false,
    wasHidden: true,
    events,
  }).current;
  const [seen, setSeen] = useState(events);
  const [, render] = useReducer((count: number) => count + 1, 0);
  list.shouldAdjustScrollPositionOnItemSizeChange = () => false;

  const startOf = (key: number): number => list.measurementsCache[indexOfKey(rows, key)]?.start ?? list.getTotalSize();
  const anchorAt = (key: number): Place["anchor"] => ({ key, start: startOf(key) });

  const topShowing = ({ from, to, prefer, lead = 0 }: RowsInView, top: number, height: number): number => {
    const start = startOf(from);
    const least = startOf(to + 1) - height;
    const raised = top > start ? start - lead : top;
    return prefer === "end" ? Math.max(raised, least) : Math.min(Math.max(raised, least), start);
  };

  const settle = (): void => {
    const element = list.scrollElement;
    const { wasHidden } = place;
    place.wasHidden = !element?.clientHeight;
    if (!element || place.wasHidden) return;
    const { scrollTop, scrollHeight, clientHeight } = element;
    const lowest = scrollHeight - clientHeight;
    // A list that has become shorter, or was hidden, is scrolled by the browser. Any other movement is the reader's.
    const moved = scrollTop - Math.min(place.top, lowest);
    const hasMoved = !wasHidden && Math.abs(moved) >= 1;
    if (hasMoved) place.target = moved > 0 && lowest - scrollTop < 1 ? "end" : null;
    else if (events !== place.events && place.isAtEnd) place.target = "end";

    const { target, anchor } = place;
    const hasJumped = hasMoved && (Math.abs(moved) > clientHeight || scrollTop === 0);
    const shift = anchor && !hasJumped ? startOf(anchor.key) - anchor.start : 0;
    const kept = (hasMoved ? scrollTop : place.top) + shift;
    const top = target === "end" ? lowest : target ? topShowing(target, kept, clientHeight) : kept;
    if (Math.abs(top - scrollTop) >= 1) element.scrollTop = top;

    place.top = element.scrollTop;
    place.isAtEnd = lowest - place.top < NEAR_END_PX;
    place.events = events;
    const topRow = rows[list.getVirtualItemForOffset(place.top)?.index ?? 0];
    place.anchor = anchorAt(target && target !== "end" ? target.from : (topRow?.key ?? 0));
    if (place.isAtEnd) setSeen(events);
  };
  useLayoutEffect(settle);

  return {
    unseen: Math.max(0, events - seen),
    show(target) {
      place.target = target;
      place.isAtEnd = false;
      if (target !== "end") place.anchor = anchorAt(target.from);
      render();
    },
    onScroll: settle,
  };
}
