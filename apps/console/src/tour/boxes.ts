import type { Target } from "./targets.ts";

export interface Box {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

/** Rows that are this close share one outline. */
const JOIN_PX = 8;
const SMALLEST_PX = 10;

export function elementsOf({ selector, text = "" }: Target): Element[] {
  const sought = text.replace(/\s+/g, " ").toLowerCase();
  return [...document.querySelectorAll(selector)].filter((element) =>
    element.textContent.toLowerCase().includes(sought),
  );
}

/** The part of an element that its scrolling ancestors let show. */
function visibleBox(element: Element): Box {
  let { left, top, right, bottom } = element.getBoundingClientRect();
  for (let parent = element.parentElement; parent; parent = parent.parentElement) {
    if (getComputedStyle(parent).overflowY === "visible") continue;
    const frame = parent.getBoundingClientRect();
    [left, top] = [Math.max(left, frame.left), Math.max(top, frame.top)];
    [right, bottom] = [Math.min(right, frame.right), Math.min(bottom, frame.bottom)];
  }
  return { left, top, right, bottom };
}

export function boxesOf(target: Target): Box[] {
  const boxes: Box[] = [];
  for (const box of elementsOf(target).map(visibleBox)) {
    if (box.bottom - box.top < SMALLEST_PX || box.right - box.left < SMALLEST_PX) continue;
    const above = boxes.at(-1);
    if (above && box.top - above.bottom <= JOIN_PX) above.bottom = Math.max(above.bottom, box.bottom);
    else boxes.push(box);
  }
  return boxes;
}

/**
 * Brings a target into view, one frame's work for each `next`.
 * A virtual list holds only the rows near its view, so it is paged through once and, failing that, put back.
 */
export function* reveal(target: Target): Generator<void> {
  const list = target.list ? document.querySelector(target.list) : null;
  if (list && elementsOf(target).length === 0) {
    const before = list.scrollTop;
    for (let top = 0; top < list.scrollHeight && elementsOf(target).length === 0; top += list.clientHeight + 300) {
      list.scrollTop = top;
      // One frame for the scroll event, and one for the rows that it renders.
      yield;
      yield;
    }
    if (elementsOf(target).length === 0) list.scrollTop = before;
  }
  // Twice, since rows change height when they are first measured.
  for (let pass = 0; pass < 2; pass++) {
    const elements = elementsOf(target);
    for (const element of [elements.at(-1), elements[0]]) element?.scrollIntoView({ block: "nearest" });
    yield;
  }
}
