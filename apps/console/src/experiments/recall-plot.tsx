import { type ExperimentRow, excerpt } from "@context-lab/core";
import { dot, plot, ruleX, text } from "@observablehq/plot";
import { type ReactNode, useEffect, useRef } from "react";
import { useSize } from "../ui/use-size.ts";

const HEIGHT = 240;
/** A name takes about this share of the plot's height. */
const NAME_HEIGHT = 0.065;

export function RecallPlot({ rows }: { rows: readonly ExperimentRow[] }): ReactNode {
  const host = useRef<HTMLDivElement>(null);
  const width = useSize(host)?.width;
  useEffect(() => {
    if (!width) return undefined;
    const points: { name: string; tokens: number; recall: number; low: number; high: number; nameAt: number }[] = [];
    const scored = rows
      .filter(({ evidenceRecall }) => evidenceRecall !== null)
      .sort((a, b) => (a.evidenceRecall ?? 0) - (b.evidenceRecall ?? 0));
    for (const { selection, meanTokens, evidenceRecall, intervals } of scored) {
      const [tokens, recall] = [Math.max(meanTokens, 1), evidenceRecall ?? 0];
      const [low, high] = intervals.evidenceRecall ?? [recall, recall];
      // A name moves up until it is clear of those of nearby points.
      const nearby = points.filter((other) => Math.abs(Math.log10(other.tokens / tokens)) < 0.4);
      points.push({
        name: excerpt(selection, 20),
        tokens,
        recall,
        low,
        high,
        nameAt: Math.max(recall, ...nearby.map(({ nameAt }) => nameAt + NAME_HEIGHT)),
      });
    }
    const drawn = plot({
      width,
      height: HEIGHT,
      marginRight: 70,
      marginBottom: 34,
      style: {
        background: "none",
        color: "var(--muted)",
        fontFamily: "inherit",
        fontSize: "11px",
        overflow: "visible",
      },
      x: {
        type: "log",
        nice: true,
        label: "Mean tokens in a request",
        labelAnchor: "center",
        labelArrow: "none",
        ticks: 4,
        tickSize: 0,
      },
      y: { domain: [0, 1], tickFormat: "%", label: null, ticks: 5, grid: true, tickSize: 0 },
      marks: [
        ruleX(points, { x: "tokens", y1: "low", y2: "high", stroke: "var(--part-history)" }),
        dot(points, { x: "tokens", y: "recall", fill: "var(--part-history)", r: 3.5 }),
        text(points, {
          x: "tokens",
          y: "nameAt",
          text: "name",
          textAnchor: "start",
          dx: 8,
          fill: "var(--text)",
          stroke: "var(--surface)",
        }),
      ],
    });
    // The table says the same in figures.
    drawn.setAttribute("aria-hidden", "true");
    host.current?.append(drawn);
    return () => drawn.remove();
  }, [rows, width]);
  return (
    <div>
      <h3 className="pane-title">Evidence sent, against tokens</h3>
      <div ref={host} style={{ height: HEIGHT }} />
    </div>
  );
}
