import type { Round } from "../trace/holders.ts";
import type { ContextDrop, DropCause, Loss } from "./shapes.ts";

/** A long prompt or a rule file gives this many of its sentences to one drop. The rest are only counted. */
const MOST_OF_ONE_TEXT = 8;
/** A value is listed for having been used, up to the first number. Without that it is listed only among the first few. */
export const MOST_VALUES = 12;
export const MOST_UNUSED_VALUES = 5;

/** A drop as it is being filled. Its losses go on changing while later events show how they mattered. */
export interface OpenDrop {
  round: Round;
  cause: DropCause;
  compaction: number | null;
  /** By why they are in doubt. Those under null are certain. */
  found: Map<string | null, Loss[]>;
  unrecorded: string[];
}

function listed(found: readonly Loss[]): Loss[] {
  const counts = new Map<string, number>();
  return found
    .toSorted((a, b) => b.weight - a.weight || b.gone.length - a.gone.length || a.event - b.event)
    .filter(({ kind, event, source }) => {
      if (kind === "file" || kind === "value") return true;
      const text = `${event} ${source}`;
      counts.set(text, (counts.get(text) ?? 0) + 1);
      return (counts.get(text) ?? 0) <= MOST_OF_ONE_TEXT;
    })
    .map((loss) => ({ ...loss }));
}

/** The drops that are worth telling. A compaction is, even if it lost nothing. */
export function finishedDrops(drops: readonly OpenDrop[]): ContextDrop[] {
  return drops.flatMap(({ round, cause, compaction, found, unrecorded }) => {
    if (found.size === 0 && cause !== "compaction") return [];
    const certain = found.get(null) ?? [];
    const losses = listed(certain);
    const unknown = [...found].flatMap(([reason, items]) =>
      reason === null ? [] : [{ reason, items: listed(items) }],
    );
    return [
      {
        request: round.summary.id,
        cause,
        compaction,
        losses,
        more: certain.length - losses.length,
        unknown,
        unrecorded,
      },
    ];
  });
}
