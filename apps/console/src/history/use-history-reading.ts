import { LANDMARK, type Range } from "@context-lab/core";
import { useMemo } from "react";
import { useScreen } from "../conversation/screen.ts";
import { type Events, useHistoryDrops } from "../data/history.ts";
import { useRequest } from "../data/requests.ts";
import { replyFault } from "../ui/words.ts";
import { EventRow } from "./events/event-row.tsx";
import { heldBy } from "./margin.ts";
import type { Reading } from "./reading.ts";
import { useSubAgents } from "./use-sub-agents.ts";

/** What the rows of the conversation on screen are given. `step` is that of the selected request. */
export function useHistoryReading({ id, total }: Events, step: Range | null): Reading {
  const { conversation, turns, rounds, selected, address, go, trace } = useScreen();
  const replyEnd = step?.to ?? Number.POSITIVE_INFINITY;
  const landmarks = useMemo(
    () => turns.reduce((sum, { shape }) => sum + (shape.includes(LANDMARK) ? shape.split(LANDMARK).length - 1 : 0), 0),
    [turns],
  );
  const drops = useHistoryDrops(id, landmarks);
  // The request before stays loaded while the next is read, and its margin must not pass for the next one's.
  const loaded = useRequest(selected?.id).data;
  const view = loaded?.manifest.id === selected?.id ? loaded : undefined;
  // What follows a side call or a failed attempt came from another request.
  const ownEnd = selected?.purpose === "round" && selected.status === "answered" ? replyEnd : 0;
  const found = address.q ? trace.data?.events : undefined;
  const unfinished = useMemo(() => rounds.filter(replyFault), [rounds]);
  const subAgents = useSubAgents(id);
  const held = useMemo(() => view && heldBy(view, ownEnd, drops), [view, ownEnd, drops]);
  const traced = useMemo(() => new Set(found), [found]);
  // The list renders as it scrolls, and the rows that it already has should not.
  return useMemo(
    () => ({
      ...{ conversation, rounds, unfinished, subAgents },
      events: { id, total },
      current: address.event,
      select: (event) => go({ event }, "replace"),
      Row: EventRow,
      onScreen: { replyEnd, heldBy: held, traced },
    }),
    [conversation, rounds, unfinished, subAgents, id, total, address.event, go, replyEnd, held, traced],
  );
}
