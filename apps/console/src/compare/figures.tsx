import type { Comparison } from "@context-lab/analysis";
import { figure, plural } from "@context-lab/core";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { costFact, peakFact } from "../timeline/head-words.ts";
import { pathTo } from "./address.ts";
import { Pair, SideMark } from "./parts.tsx";

export function Figures({ comparison }: { comparison: Comparison }): ReactNode {
  return (
    <Pair>
      {(side) => {
        const { id, title, agent, models, turns, subAgents, totals } = comparison[side];
        const cost = costFact({ ...totals, subAgents: { conversations: subAgents } });
        const peak =
          totals.peak === null ? null : peakFact(totals.peak, totals.isPeakEstimate, totals.window ?? undefined);
        const tokens =
          totals.input === 0 ? "tokens unknown" : `${figure(totals.input)} tokens in, ${figure(totals.output)} out`;
        return (
          <div className="compare-run">
            <p className="line">
              <SideMark side={side} />
              <Link className="clip" to={pathTo(id, {}, { q: comparison.trace?.text ?? "" })}>
                {title}
              </Link>
              <code className="muted">{id.slice(0, 8)}</code>
            </p>
            <p className="muted">
              {[agent, models.join(", ") || "model unknown", plural(turns, "turn"), plural(totals.requests, "request")]
                .filter(Boolean)
                .join(" · ")}
            </p>
            <p>
              {tokens}
              {peak && <span title={peak.detail}>{` · ${peak.figure} ${peak.rest}`}</span>}
              {" · "}
              <Link to={pathTo(id, {}, { drawer: "cost" })} title={cost.detail}>
                {`${cost.figure} ${cost.rest}`.trim()}
              </Link>
            </p>
          </div>
        );
      }}
    </Pair>
  );
}
