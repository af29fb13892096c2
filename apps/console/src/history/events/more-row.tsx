import type { EventHead } from "@context-lab/analysis";
import { figure, plural, type Range } from "@context-lab/core";
import { ChevronRight } from "lucide-react";
import type { ReactNode } from "react";
import { useEventHeads } from "../../data/history.ts";
import { EntryButton } from "../../ui/controls.tsx";
import { heldTogether } from "../margin.ts";
import { useReading } from "../reading.ts";
import { Margin } from "./row-frame.tsx";

const NAMED_TOOLS = 4;

/** Such as "31 Read, 14 Edit, 2 others". */
function callsIn(heads: readonly EventHead[]): string {
  const counts = new Map<string, number>();
  for (const { label } of heads) if (label !== undefined) counts.set(label, (counts.get(label) ?? 0) + 1);
  const sorted = [...counts].sort(([, a], [, b]) => b - a);
  const others = sorted.slice(NAMED_TOOLS).reduce((sum, [, count]) => sum + count, 0);
  const named = sorted.slice(0, NAMED_TOOLS).map(([label, count]) => `${figure(count)} ${label}`);
  return [...named, ...(others > 0 ? [plural(others, "other")] : [])].join(", ");
}

interface MoreRowProps {
  range: Range;
  turn: number;
  steps: number;
  onOpen(): void;
}

/** The line that stands for a run of folded steps. */
export function MoreRow({ range, turn, steps, onOpen }: MoreRowProps): ReactNode {
  const { events, onScreen } = useReading();
  const { data, isPlaceholderData } = useEventHeads(events, range);
  const heads = (!isPlaceholderData && data) || [];
  const calls = callsIn(heads);
  const failed = heads.filter((head) => head.failed).length;
  const sendable = heads.filter(({ kind }) => kind !== "other");
  const held = heldTogether(sendable.map(({ seq }) => onScreen?.heldBy?.({ seq, turn })));
  const inPart =
    held?.state === "changed" ? { ...held, reason: "not all of these steps are in it as they were" } : held;
  return (
    <div className="more-row" data-content="results" data-held={held?.state}>
      <Margin held={inPart} />
      <EntryButton className="muted" aria-expanded={false} onClick={onOpen}>
        <ChevronRight />
        <span className="clip">{`${plural(steps, "more step")}${calls && `: ${calls}`}`}</span>
        {failed > 0 && <span className="chip bad">{figure(failed)} failed</span>}
      </EntryButton>
    </div>
  );
}
