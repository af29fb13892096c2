import type { Family } from "@context-lab/analysis";
import type { Conversation } from "@context-lab/core";
import { useRef, useState } from "react";

export interface Selection {
  /** Only those that are shown, so that no action reaches a row which a filter hides. */
  chosen: Conversation[];
  has(id: string): boolean;
  /** With `asRange`, all rows from the one that was changed last change too. */
  toggle(id: string, asRange: boolean): void;
  setAll(isOn: boolean): void;
}

export function useSelection(shown: readonly Family[]): Selection {
  const [ticked, setTicked] = useState<ReadonlySet<string>>(new Set());
  const anchor = useRef<string>(null);
  const ids = shown.map(({ conversation }) => conversation.id);
  return {
    chosen: shown.map(({ conversation }) => conversation).filter(({ id }) => ticked.has(id)),
    has: (id) => ticked.has(id),
    toggle(id, asRange) {
      const to = ids.indexOf(id);
      const from = asRange && anchor.current && ids.includes(anchor.current) ? ids.indexOf(anchor.current) : to;
      const next = new Set(ticked);
      for (const each of ids.slice(Math.min(from, to), Math.max(from, to) + 1)) {
        if (ticked.has(id)) next.delete(each);
        else next.add(each);
      }
      anchor.current = id;
      setTicked(next);
    },
    setAll: (isOn) => setTicked(new Set(isOn ? ids : [])),
  };
}
