import { type DOMAttributes, type PointerEvent, useState } from "react";

/** A press that moves less than this is a click. */
const DRAG_PX = 6;

interface Drag {
  /** Where the pointer is, from the element's left edge. */
  x: number | null;
  /** What has been dragged over so far. */
  band: { left: number; right: number } | null;
  handlers: DOMAttributes<HTMLElement>;
}

function xOf({ clientX, currentTarget }: PointerEvent<HTMLElement>): number {
  const { left, width } = currentTarget.getBoundingClientRect();
  return Math.max(0, Math.min(width, clientX - left));
}

export function useDrag(onClick: (x: number) => void, onDrag: (left: number, right: number) => void): Drag {
  const [x, setX] = useState<number | null>(null);
  const [start, setStart] = useState<number | null>(null);
  const bandTo = (end: number | null): Drag["band"] =>
    start === null || end === null || Math.abs(end - start) < DRAG_PX
      ? null
      : { left: Math.min(start, end), right: Math.max(start, end) };
  const forget = (): void => {
    setX(null);
    setStart(null);
  };
  return {
    x,
    band: bandTo(x),
    handlers: {
      onPointerDown: (event) => setStart(event.button === 0 ? xOf(event) : null),
      onPointerMove(event) {
        setX(xOf(event));
        // The capture lets a drag end outside the element.
        if (start !== null) event.currentTarget.setPointerCapture(event.pointerId);
      },
      onPointerUp(event) {
        const band = bandTo(xOf(event));
        if (band) onDrag(band.left, band.right);
        else if (start !== null) onClick(start);
        setStart(null);
      },
      onPointerLeave: forget,
      onPointerCancel: forget,
    },
  };
}
