import { expect, test } from "vitest";
import { axisFor, divide, movedTo, scaled, spacedOut, spanOfZoom, zoomOfSpan } from "./scale.ts";

test.each([3, 152, 1101, 30_000])("each of %i rounds is in exactly one column, and the columns fit", (rounds) => {
  const { spans, pitch } = divide({ from: 0, to: rounds }, 1100);
  expect(spans.map(({ from }) => from)).toEqual([0, ...spans.slice(0, -1).map(({ to }) => to)]);
  expect(spans.at(-1).to).toBe(rounds);
  expect(spans.every(({ from, to }) => to > from)).toBe(true);
  expect(pitch).toBeGreaterThanOrEqual(3);
  expect(Math.round(pitch * spans.length)).toBeLessThanOrEqual(1100);
});

test("a zoom goes through the address and back", () => {
  expect(zoomOfSpan({ from: 39, to: 90 }, 152)).toBe("40-90");
  expect(spanOfZoom("40-90", 152)).toEqual({ from: 39, to: 90 });
  expect(zoomOfSpan({ from: 0, to: 152 }, 152)).toBeNull();
  expect(spanOfZoom("140-900", 152)).toEqual({ from: 139, to: 152 });
  expect(spanOfZoom("152-152", 152)).toEqual({ from: 148, to: 152 });
});

test.each([null, "", "9-3", "0-5", "200-300", "a-b", "1e3-5"])("the zoom %j shows the whole conversation", (zoom) => {
  expect(spanOfZoom(zoom, 152)).toEqual({ from: 0, to: 152 });
});

test("zooming in keeps the selected round in view, and zooming out ends at the whole", () => {
  for (const selected of [0, 17_003, 29_999]) {
    let span = { from: 0, to: 30_000 };
    for (let step = 0; step < 12; step++) {
      span = scaled(span, 1 / 3, selected, 30_000);
      expect(span.from <= selected && selected < span.to).toBe(true);
    }
    expect(span.to - span.from).toBe(4);
    for (let step = 0; step < 9; step++) span = scaled(span, 3, selected, 30_000);
    expect(span).toEqual({ from: 0, to: 30_000 });
  }
});

test("the view moves by one for a step, and centres a jump", () => {
  const span = { from: 10, to: 20 };
  expect(movedTo(span, 20, 100)).toEqual({ from: 11, to: 21 });
  expect(movedTo(span, 9, 100)).toEqual({ from: 9, to: 19 });
  expect(movedTo(span, 60, 100)).toEqual({ from: 55, to: 65 });
  expect(movedTo(span, 99, 100)).toEqual({ from: 90, to: 100 });
});

test("the axis ends at the window, unless that would flatten or cut the bars", () => {
  expect(axisFor(167_000, 200_000)).toEqual({ top: 200_000, tick: 100_000, drawsWindow: true });
  expect(axisFor(1900, 200_000)).toEqual({ top: 2000, tick: 1000, drawsWindow: false });
  expect(axisFor(230_000, 200_000)).toEqual({ top: 240_000, tick: 120_000, drawsWindow: true });
  expect(axisFor(0, null)).toEqual({ top: 10, tick: 5, drawsWindow: false });
});

test("of two marks that would overlap, the earlier in the list stays", () => {
  expect(spacedOut([{ x: 50 }, { x: 0 }, { x: 45 }, { x: 62 }], 12)).toEqual([{ x: 50 }, { x: 0 }, { x: 62 }]);
});
