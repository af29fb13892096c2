import { figure } from "@context-lab/core";
import type { CSSProperties, ReactNode } from "react";
import { useScreen } from "../conversation/screen.ts";
import { type Column, describeRound, type Notes } from "./columns.ts";
import { lengthOf } from "./scale.ts";
import { GROUP_NAMES, GROUPS, type Stack } from "./stacks.ts";

interface RoundTipProps {
  column: Column;
  notes: Notes | undefined;
  stack: Stack | undefined;
  style: CSSProperties;
}

/** Explains the round that a click on the column would select. */
export function RoundTip({ column, notes, stack, style }: RoundTipProps): ReactNode {
  const { rounds, trace } = useScreen();
  const round = rounds[column.chosen];
  const verdict = trace.data?.requests[column.chosen]?.verdict;
  if (!round) return null;
  return (
    <div className="popup round-tip" role="tooltip" style={style}>
      <b>Request {figure(column.chosen + 1)}</b>
      <p>{describeRound(round, notes, verdict)}</p>
      <ul className="legend">
        {GROUPS.toReversed().map(
          (group) =>
            stack &&
            stack[group] > 0 && (
              <li key={group} data-content={group}>
                {GROUP_NAMES[group]} <span className="figure">{figure(stack[group])}</span>
              </li>
            ),
        )}
      </ul>
      {lengthOf(column) > 1 && (
        <p className="muted">
          This bar is the largest of requests {figure(column.from + 1)}–{figure(column.to)}. Drag to zoom.
        </p>
      )}
    </div>
  );
}
