import { type RequestSummary, totalTokens } from "@context-lab/core";
import { plot, rectY, ruleY } from "@observablehq/plot";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { placeOf } from "../ui/words.ts";

/** So that a few requests make bars, not slabs. */
const FEWEST_SLOTS = 10;
const LABELLED_UP_TO = 24;

/** One bar a request: what was read from the cache, filled, inside all of its input. */
export function CachePlot({ rounds }: { rounds: readonly RequestSummary[] }): ReactNode {
  const host = useRef<HTMLDivElement>(null);
  const [size, setSize] = useState<DOMRectReadOnly>();
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => setSize(entry?.contentRect));
    if (host.current) observer.observe(host.current);
    return () => observer.disconnect();
  }, []);

  useEffect(() => {
    if (!size) return undefined;
    const bars = rounds.map((round, at) => ({
      at,
      round,
      input: round.usage?.input ?? totalTokens(round.partTokens),
      read: round.usage?.cacheRead ?? 0,
    }));
    type Bar = (typeof bars)[number];
    const shape = {
      x1: ({ at }: Bar) => at - 0.4,
      x2: ({ at }: Bar) => at + 0.4,
      title: ({ round, read, input }: Bar) => `${placeOf(round)}: ${read} of ${input} tokens read from the cache`,
    };
    const every = Math.ceil(bars.length / LABELLED_UP_TO);
    const drawn = plot({
      width: size.width,
      height: Math.max(size.height, 60),
      marginTop: 6,
      marginBottom: 18,
      marginLeft: 40,
      style: { background: "none", color: "var(--muted)", fontFamily: "inherit" },
      x: {
        domain: [-0.5, Math.max(bars.length, FEWEST_SLOTS) - 0.5],
        ticks: bars.filter(({ at }) => at % every === 0).map(({ at }) => at),
        tickFormat: (at: number) => `${rounds[at]?.turn}.${rounds[at]?.round}`,
        tickSize: 0,
        label: null,
      },
      y: { ticks: 2, tickSize: 0, label: null },
      marks: [
        rectY(bars, { ...shape, y: "input", fill: "var(--surface-sunk)", stroke: "var(--line-strong)" }),
        rectY(bars, { ...shape, y: "read", fill: "var(--good)" }),
        ruleY([0], { stroke: "var(--line-strong)" }),
      ],
    });
    // The caption says in words what the plot shows.
    drawn.setAttribute("aria-hidden", "true");
    host.current?.append(drawn);
    return () => drawn.remove();
  }, [rounds, size]);

  return <div ref={host} className="cache-plot" />;
}
