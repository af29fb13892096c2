import type { TraceVerdict } from "@context-lab/analysis";
import type { RequestOutline } from "@context-lab/api";
import { Bookmark, Hourglass } from "lucide-react";
import { memo, type ReactNode } from "react";
import { VERDICTS } from "../trace/verdicts.ts";
import { type Column, MARKS, type Mark, verdictRuns } from "./columns.ts";
import type { Layer, LayersOf } from "./layers.ts";
import { type Axis, spacedOut } from "./scale.ts";

export interface Geometry {
  columns: readonly Column[];
  /** From one column's left edge to the next, in pixels. */
  pitch: number;
  width: number;
  axis: Axis;
  /** The share of its bar that even the smallest layer gets. */
  leastShare: number;
}

interface DrawingProps {
  geometry: Geometry;
  rounds: readonly RequestOutline[];
  layersOf: LayersOf;
  /** The window is that of one model, so it is drawn only over that model's rounds. */
  window: { tokens: number; model: string } | null;
  verdicts: readonly { verdict: TraceVerdict }[] | undefined;
}

const WIDE_BAR_PX = 16;
const MARK_ROOM_PX = 12;
const TURN_LABEL_ROOM_PX = 44;
const DIGIT_PX = 6;
const COMPACTION_LABEL_PX = 72;
const WINDOW_LABEL_PX = 84;
const VERDICT_WORDS_PX = 72;
const VERDICT_SIGN_PX = 9;

const SIGNS: Record<Mark, ReactNode> = {
  error: "!",
  waiting: <Hourglass />,
  compaction: null,
  warning: "▲",
  bookmark: <Bookmark />,
};

export const percentOf = (tokens: number, { top }: Axis): number => (100 * tokens) / top;

/** Columns touch where a gap would take more of the picture than the bar. */
export const gapOf = (pitch: number): number => (pitch >= WIDE_BAR_PX ? 4 : pitch >= 5 ? 1 : 0);

/** The layers are our estimates, so they give only the shares of a bar's height. */
function sharesOf(layers: readonly Layer[], least: number): [group: string, share: number][] {
  const sum = layers.reduce((total, { tokens }) => total + tokens, 0);
  if (sum === 0) return [["pending", 1]];
  const weightOf = ({ tokens }: Layer): number => Math.max(tokens / sum, least);
  const whole = layers.reduce((total, layer) => total + weightOf(layer), 0);
  return layers.map((layer) => [layer.id, weightOf(layer) / whole]);
}

/** One path for each group of contents, so the page has as many elements for 30,000 rounds as for three. */
function pathsOf({ columns, pitch, axis, leastShare }: Geometry, layersOf: LayersOf): Map<string, string> {
  const paths = new Map<string, string>();
  const gap = gapOf(pitch);
  for (const [place, { largest, tokens }] of columns.entries()) {
    let bottom = 100;
    for (const [group, share] of sharesOf(layersOf(largest), leastShare)) {
      const height = percentOf(tokens * share, axis);
      const box = `M${place * pitch + gap / 2} ${bottom}v${-height}h${pitch - gap}v${height}z`;
      paths.set(group, (paths.get(group) ?? "") + box);
      bottom -= height;
    }
  }
  return paths;
}

function Marks({ geometry: { columns, pitch, width, axis } }: { geometry: Geometry }): ReactNode {
  const placed = (mark: Mark) =>
    columns.flatMap(({ marks, tokens }, place) => (marks.has(mark) ? [{ mark, x: place * pitch, tokens }] : []));
  const compactions = placed("compaction");
  const hasRoom = (x: number, index: number): boolean =>
    x >= WINDOW_LABEL_PX && (compactions[index + 1]?.x ?? width) - x >= COMPACTION_LABEL_PX;
  // A bookmark stands at the foot of its bar, so it takes no other mark's room.
  const above = spacedOut(
    MARKS.filter((mark) => mark !== "compaction" && mark !== "bookmark").flatMap(placed),
    MARK_ROOM_PX,
  );
  return (
    <>
      {compactions.map(({ x }, index) => (
        <span key={x} className="plot-compaction" style={{ left: x }}>
          {hasRoom(x, index) && "compaction"}
        </span>
      ))}
      {[...above, ...spacedOut(placed("bookmark"), MARK_ROOM_PX)].map(({ mark, x, tokens }) => (
        <span
          key={`${mark} ${x}`}
          className="plot-mark"
          data-mark={mark}
          style={{ left: x + pitch / 2, bottom: mark === "bookmark" ? 0 : `${percentOf(tokens, axis)}%` }}
        >
          {SIGNS[mark]}
        </span>
      ))}
    </>
  );
}

function Turns({ geometry: { columns, pitch, width }, rounds }: Pick<DrawingProps, "geometry" | "rounds">): ReactNode {
  const starts = columns.flatMap(({ from, to }, place) => {
    const before = place === 0 ? undefined : rounds[from - 1]?.turn;
    if (rounds[to - 1]?.turn === before) return [];
    return [{ x: place * pitch, turn: rounds.slice(from, to).find(({ turn }) => turn !== before)?.turn }];
  });
  const digits = String(starts.at(-1)?.turn).length;
  const room = TURN_LABEL_ROOM_PX + (digits > 2 ? digits * DIGIT_PX * 2 : 0);
  return spacedOut(starts, room)
    .filter(({ x }) => x + TURN_LABEL_ROOM_PX <= width)
    .map(({ x, turn }) => (
      <span key={x} className="plot-turn" style={{ left: x }}>
        turn {turn}
      </span>
    ));
}

function Verdicts({
  geometry: { columns, pitch },
  verdicts = [],
}: Pick<DrawingProps, "geometry" | "verdicts">): ReactNode {
  return verdictRuns(columns, verdicts).map(({ from, to, verdict }) => {
    const { sign, words, tone } = VERDICTS[verdict];
    const width = (to - from) * pitch;
    return (
      <span key={from} className={`plot-verdict ${tone}`} data-verdict={verdict} style={{ left: from * pitch, width }}>
        {width >= VERDICT_WORDS_PX ? `${sign} ${words}` : width >= VERDICT_SIGN_PX && sign}
      </span>
    );
  });
}

/** All of the plot that neither the pointer nor the selection changes. The bars' buttons say the same in words. */
export const Drawing = memo(function Drawing({
  geometry,
  rounds,
  layersOf,
  window,
  verdicts,
}: DrawingProps): ReactNode {
  const { columns, pitch, width, axis } = geometry;
  const windowLine =
    window &&
    axis.drawsWindow &&
    columns
      .map(({ largest }, place) => {
        const isOwn = rounds[largest]?.model === window.model;
        const continues = place > 0 && rounds[columns[place - 1]?.largest ?? 0]?.model === window.model;
        const start = continues ? "" : `M${place * pitch} ${100 - percentOf(window.tokens, axis)}`;
        return isOwn ? `${start}h${pitch}` : "";
      })
      .join("");
  return (
    <div className="plot-drawing" aria-hidden="true">
      <svg viewBox={`0 0 ${width} 100`} preserveAspectRatio="none" aria-hidden="true">
        <path className="plot-rule" d={`M0 50H${width}M0 100H${width}`} />
        {[...pathsOf(geometry, layersOf)].map(([group, path]) => (
          <path key={group} data-content={group} d={path} />
        ))}
        {windowLine && <path className="plot-window" d={windowLine} />}
      </svg>
      <Marks geometry={geometry} />
      <Verdicts geometry={geometry} verdicts={verdicts} />
      <Turns geometry={geometry} rounds={rounds} />
    </div>
  );
});
