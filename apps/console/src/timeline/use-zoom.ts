import { useEffect, useEffectEvent, useMemo, useRef } from "react";
import { NavigationType, useLocation, useNavigationType } from "react-router";
import { useScreen } from "../conversation/screen.ts";
import { holds, lengthOf, movedTo, type Span, scaled, spanOfZoom, zoomOfSpan } from "./scale.ts";

export interface Zoom {
  /** The rounds in view. */
  span: Span;
  isZoomed: boolean;
  show(span: Span): void;
  closer(): void;
  further(): void;
  reset(): void;
}

const STEP = 3;

/** `at` is the index of the selected round, which the view follows. */
export function useZoom(at: number): Zoom {
  const { rounds, address, go } = useScreen();
  const count = rounds.length;
  const span = useMemo(() => spanOfZoom(address.zoom, count), [address.zoom, count]);
  const show = (next: Span): void => go({ zoom: zoomOfSpan(next, count) });

  const { key } = useLocation();
  const navigation = useNavigationType();
  const before = useRef({ at, key });
  const follow = useEffectEvent((now: { at: number; key: string }) => {
    // Back and Reload show the view as it was. A new round moves the view only if that was at the end.
    const isWanted =
      now.key === before.current.key ? holds(span, before.current.at) : navigation !== NavigationType.Pop;
    if (isWanted && now.at !== before.current.at && now.at >= 0 && !holds(span, now.at))
      go({ zoom: zoomOfSpan(movedTo(span, now.at, count), count) }, "replace");
    before.current = now;
  });
  useEffect(() => follow({ at, key }), [at, key]);

  return {
    span,
    isZoomed: lengthOf(span) < count,
    show,
    closer: () => show(scaled(span, 1 / STEP, at, count)),
    further: () => show(scaled(span, STEP, at, count)),
    reset: () => go({ zoom: null }),
  };
}
