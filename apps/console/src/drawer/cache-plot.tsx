import type { CacheRow } from "@context-lab/analysis";
import type { RequestOutline } from "@context-lab/api";
import { dot, plot, rectY, ruleY } from "@observablehq/plot";
import { type ReactNode, useEffect, useEffectEvent, useRef } from "react";
import { useSize } from "../ui/use-size.ts";

/** So that a few requests make bars, not slabs. */
const FEWEST_SLOTS = 10;
const LABEL_WIDTH = 30;

interface CachePlotProps {
  rounds: readonly RequestOutline[];
  rows: readonly CacheRow[];
  selected: string | undefined;
  onPick: ((request: string) => void) | undefined;
}

/** One bar a request: what was read from the cache, filled, inside all of its input, with a line at what was eligible. */
export function CachePlot({ rounds, rows, selected, onPick }: CachePlotProps): ReactNode {
  const host = useRef<HTMLDivElement>(null);
  const size = useSize(host);
  const pick = useEffectEvent((request: string) => onPick?.(request));

  useEffect(() => {
    if (!size) return undefined;
    const numbers = new Map(rounds.map(({ id }, at) => [id, at + 1]));
    // Eligible tokens are our count, so they are drawn as their share of the provider's.
    const bars = rows.map((row) => {
      const input = row.input ?? row.tokens;
      return {
        ...row,
        at: numbers.get(row.request) ?? rounds.length,
        input,
        read: row.read ?? 0,
        eligible: (input * (row.eligible ?? 0)) / Math.max(row.tokens, 1),
      };
    });
    type Bar = (typeof bars)[number];
    const shape = {
      x1: ({ at }: Bar) => at - 0.4,
      x2: ({ at }: Bar) => at + 0.4,
      title: ({ at, read, input, break: broken }: Bar) =>
        `Request ${at}: ${read} of ${input} tokens read from the cache${broken?.lost ? `; ${broken.cause}` : ""}`,
    };
    const first = bars[0]?.at ?? 1;
    const every = Math.ceil((bars.length * LABEL_WIDTH) / Math.max(size.width, 1));
    const isCrowded = bars.length * 4 > size.width;
    const drawn = plot({
      width: size.width,
      height: Math.max(size.height, 60),
      marginTop: 12,
      marginBottom: 18,
      marginLeft: 40,
      style: { background: "none", color: "var(--muted)", fontFamily: "inherit" },
      x: {
        domain: [first - 0.5, first + Math.max(bars.length, FEWEST_SLOTS) - 0.5],
        ticks: bars.filter(({ at }) => at % every === 0).map(({ at }) => at),
        tickFormat: "d",
        tickSize: 0,
        label: null,
      },
      y: { ticks: 2, tickSize: 0, tickFormat: "~s", label: null },
      marks: [
        rectY(bars, {
          ...shape,
          y: "input",
          ...(isCrowded
            ? { fill: "var(--line-strong)" }
            : { fill: "var(--surface-sunk)", stroke: "var(--line-strong)" }),
        }),
        rectY(bars, { ...shape, y: "read", fill: "var(--good)", fillOpacity: 0.7 }),
        ruleY(bars, { ...shape, y: "eligible", stroke: "var(--text)", strokeWidth: 1.5 }),
        rectY(
          bars.filter(({ request }) => request === selected),
          { ...shape, y: "input", fill: "none", stroke: "var(--accent)", strokeWidth: 2 },
        ),
        dot(
          bars.filter((bar) => bar.break?.lost),
          { x: "at", y: "input", dy: -6, symbol: "triangle", r: 2.5, fill: "var(--warn)" },
        ),
        ruleY([0], { stroke: "var(--line-strong)" }),
      ],
    });
    drawn.addEventListener("click", (event) => {
      const x = event instanceof MouseEvent ? event.clientX - drawn.getBoundingClientRect().left : 0;
      const bar = bars.find(({ at }) => at === Math.round(drawn.scale("x")?.invert?.(x)));
      if (bar) pick(bar.request);
    });
    // The caption and the facts beside it say in words what the plot shows.
    drawn.setAttribute("aria-hidden", "true");
    host.current?.append(drawn);
    return () => drawn.remove();
  }, [rounds, rows, selected, size]);

  return <div ref={host} className="cache-plot" />;
}
