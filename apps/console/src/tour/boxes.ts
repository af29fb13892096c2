import type { PageElement } from "./targets.ts";

export interface Box {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

/** Rows that are this close share one outline. */
const JOIN_PX = 5;
/** Keeps the outline off the text. */
const MARGIN_PX = 5;
const SMALLEST_PX = 10;

function elementsOf({ selector, text = "" }: PageElement): Element[] {
  const sought = text.replace(/\s+/g, " ").toLowerCase();
  return [...document.querySelectorAll(selector)].filter(
    (element) =>
      // On a narrow screen the panes that are not shown lie under the one that is.
      !element.closest("[inert]") && element.textContent.toLowerCase().includes(sought),
  );
}

/** The part of an element that its scrolling ancestors let show. */
function visibleBox(element: Element): Box {
  let { left, top, right, bottom } = element.getBoundingClientRect();
  for (let parent = element.parentElement; parent; parent = parent.parentElement) {
    if (getComputedStyle(parent).overflowY === "visible") continue;
    const frame = parent.getBoundingClientRect();
    left = Math.max(left, frame.left);
    top = Math.max(top, frame.top);
    right = Math.min(right, frame.right);
    bottom = Math.min(bottom, frame.bottom);
  }
  return { left, top, right, bottom };
}

function touch(one: Box, other: Box): boolean {
  const across = Math.min(one.right, other.right) - Math.max(one.left, other.left);
  return across > 0 && other.top - one.bottom <= JOIN_PX;
}

export function boxesOf(targets: readonly PageElement[]): Box[] {
  const visible = targets
    .flatMap(elementsOf)
    .map(visibleBox)
    .filter(({ left, top, right, bottom }) => Math.min(bottom - top, right - left) >= SMALLEST_PX);
  const boxes: Box[] = [];
  for (const box of visible.sort((one, other) => one.top - other.top)) {
    const above = boxes.find((other) => touch(other, box));
    if (!above) boxes.push(box);
    else {
      above.left = Math.min(above.left, box.left);
      above.right = Math.max(above.right, box.right);
      above.bottom = Math.max(above.bottom, box.bottom);
    }
  }
  return boxes.map(({ left, top, right, bottom }) => ({
    left: Math.max(left - MARGIN_PX, 2),
    right: Math.min(right + MARGIN_PX, window.innerWidth - 2),
    top: top - 1,
    bottom: bottom + 1,
  }));
}

/**
 * Brings a target into view, one frame's work for each `next`.
 * A virtual list holds only the rows near its view, so it is paged through once and, failing that, put back.
 */
export function* reveal(target: PageElement): Generator<void> {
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
