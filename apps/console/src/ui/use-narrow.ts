import { useSyncExternalStore } from "react";

/** The three panes do not fit side by side below this width. */
const NARROW = "(max-width: 1023px)";

export const isNarrow = (): boolean => matchMedia(NARROW).matches;

function subscribe(onChange: () => void): () => void {
  window.addEventListener("resize", onChange);
  return () => window.removeEventListener("resize", onChange);
}

export function useNarrow(): boolean {
  return useSyncExternalStore(subscribe, isNarrow);
}
