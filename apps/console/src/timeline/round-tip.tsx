import { figure } from "@context-lab/core";
import type { CSSProperties, ReactNode } from "react";
import { useScreen } from "../conversation/screen.ts";
import { type Column, describeRound, type Notes } from "./columns.ts";
import type { Layer } from "./layers.ts";
import { lengthOf } from "./scale.ts";

interface RoundTipProps {
  column: Column;
  notes: Notes | undefined;
  layers: readonly Layer[];
  style: CSSProperties;
}

/** Explains the round that a click on the column would select. */
export function RoundTip({ column, notes, layers, style }: RoundTipProps): ReactNode {
  const { rounds, trace } = useScreen();
  const round = rounds[column.chosen];
  const verdict = trace.data?.requests[column.chosen]?.verdict;
  if (!round) return null;
  return (
    <div className="popup round-tip" role="tooltip" style={style}>
      <b>Request {figure(column.chosen + 1)}</b>
      <p>{describeRound(round, notes, verdict)}</p>
      <ul className="legend">
        {layers.toReversed().map(({ id, label, tokens }) => (
          <li key={id} data-content={id}>
            {label} <span className="figure">{figure(tokens)}</span>
          </li>
        ))}
      </ul>
      {lengthOf(column) > 1 && (
        <p className="muted">
          This bar stands for requests {figure(column.from + 1)}–{figure(column.to)}. Drag to zoom.
        </p>
      )}
    </div>
  );
}
