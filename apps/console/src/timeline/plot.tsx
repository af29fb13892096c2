import { type KeyboardEvent, type ReactNode, useEffect, useMemo, useRef } from "react";
import { useScreen } from "../conversation/screen.ts";
import { useSize } from "../ui/use-size.ts";
import { roughly } from "../ui/words.ts";
import { type Column, columnOf, describeRound, type Notes } from "./columns.ts";
import { Drawing, type Geometry, gapOf, percentOf } from "./drawing.tsx";
import type { LayersOf } from "./layers.ts";
import { RoundTip } from "./round-tip.tsx";
import { axisFor, divide, holds, lengthOf } from "./scale.ts";
import { useDrag } from "./use-drag.ts";
import type { Zoom } from "./use-zoom.ts";

interface PlotProps {
  at: number;
  zoom: Zoom;
  sizes: readonly number[];
  notes: ReadonlyMap<number, Notes>;
  layersOf: LayersOf;
  window: { tokens: number; model: string } | null;
  select(index: number): void;
}

/** Narrower bars have no button each. The selected round then has the only one, and the keys move it. */
const BUTTON_PX = 7;
/** A few tokens may be all that the rounds of a lab differ in, so there every layer shows. */
const LEAST_SHARE_IN_LAB = 0.035;
const TIP_PX = 260;

export function Plot({ at, zoom, sizes, notes, layersOf, window, select }: PlotProps): ReactNode {
  const { conversation, rounds, trace, showRequest } = useScreen();
  const leastShare = conversation.origin === "lab" ? LEAST_SHARE_IN_LAB : 0;
  const frame = useRef<HTMLDivElement>(null);
  const width = useSize(frame)?.width ?? 0;
  const { span } = zoom;
  const geometry = useMemo((): Geometry => {
    const { spans, pitch } = divide(span, width);
    const columns = spans.map((each) => columnOf(each, sizes, notes));
    const axis = axisFor(Math.max(0, ...columns.map(({ tokens }) => tokens)), window?.tokens ?? null);
    return { columns, pitch, width, axis, leastShare };
  }, [span, width, sizes, notes, window, leastShare]);
  const { columns, pitch, axis } = geometry;
  const verdicts = trace.data?.requests;

  const show = (index: number | undefined): void => {
    const round = rounds[index ?? -1];
    if (round) showRequest(round.id);
  };
  const columnAt = (x: number): Column | undefined => columns[Math.floor(Math.min(x, width - 1) / pitch)];
  const { x, band, handlers } = useDrag(
    (clicked) => show(columnAt(clicked)?.chosen),
    (left, right) => {
      const first = columnAt(left);
      if (first) zoom.show({ from: first.from, to: columnAt(right)?.to ?? span.to });
    },
  );
  const pointed = x === null || band ? undefined : columnAt(x);

  // The focus goes along with the selection, also where the button that had it has gone.
  const hasFocus = useRef(false);
  const stop = holds(span, at) ? at : span.from;
  const hasButtons = pitch >= BUTTON_PX;
  useEffect(() => {
    if (hasFocus.current) frame.current?.querySelector<HTMLElement>('.bar[tabindex="0"]')?.focus();
  });
  const onKeyDown = (event: KeyboardEvent): void => {
    const page = Math.ceil(lengthOf(span) / 10);
    const target = { Home: 0, End: rounds.length - 1, PageUp: stop - page, PageDown: stop + page }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    select(Math.max(0, Math.min(rounds.length - 1, target)));
  };

  return (
    <div className="plot" data-traced={verdicts !== undefined}>
      {rounds.length > 0 && (
        <div className="plot-axis" aria-hidden="true">
          <span>{roughly(axis.top)}</span>
          <span>{roughly(axis.tick)}</span>
          <span>tokens</span>
        </div>
      )}
      <div ref={frame} className="plot-frame" {...handlers}>
        {rounds.length === 0 && <p className="muted">Each request to the model will be a bar here.</p>}
        {width > 0 && rounds.length > 0 && (
          <Drawing geometry={geometry} rounds={rounds} layersOf={layersOf} window={window} verdicts={verdicts} />
        )}
        {window && rounds.length > 0 && (
          <span className="plot-window-name" style={{ bottom: `${Math.min(100, percentOf(window.tokens, axis))}%` }}>
            {axis.drawsWindow ? "window" : `↑ window ${roughly(window.tokens)}`}
          </span>
        )}
        {width > 0 &&
          columns.map((column, place) => {
            const index = holds(column, stop) ? stop : column.from;
            const round = rounds[index];
            if (!round || !(hasButtons || index === stop)) return null;
            const verdict = verdicts?.[index]?.verdict;
            const gap = gapOf(pitch);
            return (
              <button
                key={round.id}
                type="button"
                className="bar"
                aria-label={describeRound(round, notes.get(index), verdict)}
                aria-current={index === at}
                tabIndex={index === stop ? 0 : -1}
                style={{
                  left: place * pitch + gap / 2,
                  width: pitch - gap,
                  height: `${percentOf(sizes[index] ?? 0, axis)}%`,
                }}
                // The pointer's clicks are the frame's, which tells them from drags.
                onClick={({ detail }) => detail === 0 && show(index)}
                onKeyDown={onKeyDown}
                onFocus={() => {
                  hasFocus.current = true;
                }}
                onBlur={() => {
                  hasFocus.current = false;
                }}
              />
            );
          })}
        {band && <span className="plot-band" style={{ left: band.left, width: band.right - band.left }} />}
        {pointed && (
          <>
            <span className="plot-pointed" style={{ left: columns.indexOf(pointed) * pitch, width: pitch }} />
            <RoundTip
              column={pointed}
              notes={notes.get(pointed.chosen)}
              layers={layersOf(pointed.chosen)}
              style={{ left: Math.max(0, Math.min((x ?? 0) - TIP_PX / 2, width - TIP_PX)), width: TIP_PX }}
            />
          </>
        )}
      </div>
    </div>
  );
}
