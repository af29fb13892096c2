import type { CacheMiss, CacheRow } from "@context-lab/analysis";
import type { RequestOutline } from "@context-lab/api";
import { dot, plot, rectY, ruleY } from "@observablehq/plot";
import { type ReactNode, useEffect, useEffectEvent, useRef } from "react";
import { useSize } from "../ui/use-size.ts";
import { causeName } from "./miss-list.tsx";

/** So that a few requests make bars, not slabs. */
const FEWEST_SLOTS = 10;
const LABEL_WIDTH = 44;
/** In pixels. Where bars would be narrower, one stands for several requests. */
const NARROWEST_BAR = 1.5;

interface CachePlotProps {
  rounds: readonly RequestOutline[];
  rows: readonly CacheRow[];
  misses: readonly CacheMiss[] | undefined;
  selected: string | undefined;
  onPick: ((request: string) => void) | undefined;
}

interface Bar {
  request: string;
  at: number;
  input: number;
  read: number;
  eligible: number | null;
  /** The cause of its miss. */
  cause: string | undefined;
}

function barsOf(rounds: readonly RequestOutline[], rows: readonly CacheRow[], misses: readonly CacheMiss[]): Bar[] {
  const numbers = new Map(rounds.map(({ id }, at) => [id, at + 1]));
  const missed = new Map(misses.map((miss) => [miss.request, miss]));
  return rows.map((row) => {
    const input = row.input ?? row.tokens;
    const miss = row.break?.lost ? row.break : missed.get(row.request);
    return {
      request: row.request,
      at: numbers.get(row.request) ?? rounds.length,
      input,
      read: row.read ?? 0,
      // Eligible tokens are our count, so they are drawn as their share of the provider's.
      eligible: row.eligible === null ? null : (input * row.eligible) / Math.max(row.tokens, 1),
      cause: miss && causeName(miss),
    };
  });
}

/** Of each `stride` bars the one that shows most: a miss before any other, and then the one that read least of its input. */
function thinned(bars: readonly Bar[], stride: number): Bar[] {
  const shown: Bar[] = [];
  for (let from = 0; from < bars.length; from += stride) {
    const near = bars.slice(from, from + stride);
    near.sort((a, b) => Number(!a.cause) - Number(!b.cause) || b.input - b.read - (a.input - a.read));
    shown.push(...near.slice(0, 1));
  }
  return shown;
}

/** One bar a request: what was read from the cache, filled, inside all of its input, with a line at what was eligible. */
export function CachePlot({ rounds, rows, misses, selected, onPick }: CachePlotProps): ReactNode {
  const host = useRef<HTMLDivElement>(null);
  const size = useSize(host);
  const pick = useEffectEvent((request: string) => onPick?.(request));

  useEffect(() => {
    if (!size) return undefined;
    const all = barsOf(rounds, rows, misses ?? []);
    const stride = Math.ceil((all.length * NARROWEST_BAR) / Math.max(size.width, NARROWEST_BAR));
    const bars = thinned(all, stride);
    const shape = {
      x1: ({ at }: Bar) => at - 0.4 * stride,
      x2: ({ at }: Bar) => at + 0.4 * stride,
      title: ({ at, read, input, cause }: Bar) =>
        `Request ${at}: ${read} of ${input} tokens read from the cache${cause ? `; ${cause}` : ""}`,
    };
    const first = all[0]?.at ?? 1;
    const slots = Math.max((all.at(-1)?.at ?? first) - first + 1, FEWEST_SLOTS);
    const every = Math.ceil((slots * LABEL_WIDTH) / Math.max(size.width, 1));
    const isCrowded = all.length * 4 > size.width;
    const drawn = plot({
      width: size.width,
      height: Math.max(size.height, 60),
      marginTop: 12,
      marginBottom: 18,
      marginLeft: 40,
      style: { background: "none", color: "var(--muted)", fontFamily: "inherit" },
      x: {
        domain: [first - 0.5, first + slots - 0.5],
        ticks: all.filter(({ at }) => at % every === 0).map(({ at }) => at),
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
        ruleY(
          bars.filter(({ eligible }) => eligible !== null),
          { ...shape, y: "eligible", stroke: "var(--text)", strokeWidth: 1.5 },
        ),
        rectY(
          all.filter(({ request }) => request === selected),
          { ...shape, y: "input", fill: "none", stroke: "var(--accent)", strokeWidth: 2 },
        ),
        dot(
          bars.filter(({ cause }) => cause),
          { x: "at", y: "input", dy: -6, symbol: "triangle", r: 2.5, fill: "var(--warn)" },
        ),
        ruleY([0], { stroke: "var(--line-strong)" }),
      ],
    });
    drawn.addEventListener("click", (event) => {
      const x = event instanceof MouseEvent ? event.clientX - drawn.getBoundingClientRect().left : 0;
      const place: number = drawn.scale("x")?.invert?.(x);
      const [bar] = bars
        .filter(({ at }) => Math.abs(at - place) <= stride)
        .sort((a, b) => Math.abs(a.at - place) - Math.abs(b.at - place));
      if (bar) pick(bar.request);
    });
    // The caption and the facts beside it say in words what the plot shows.
    drawn.setAttribute("aria-hidden", "true");
    host.current?.append(drawn);
    return () => drawn.remove();
  }, [rounds, rows, misses, selected, size]);

  return <div ref={host} className="cache-plot" />;
}
