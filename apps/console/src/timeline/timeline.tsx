import { figure, totalTokens } from "@context-lab/core";
import { ChevronLeft, ChevronRight, ZoomIn, ZoomOut } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { BookmarkButton } from "../bookmarks/bookmark-button.tsx";
import { useBookmarks } from "../bookmarks/use-bookmarks.ts";
import { useScreen } from "../conversation/screen.ts";
import { useRetry } from "../conversation/use-retry.ts";
import { useTotals } from "../data/cost.ts";
import { useFindings } from "../data/diagnosis.ts";
import { usePlatform } from "../platform.ts";
import { TraceBox } from "../trace/trace-box.tsx";
import { IconButton, LinkButton } from "../ui/controls.tsx";
import { useShortcuts } from "../ui/shortcuts.ts";
import { type Notes, notesOf } from "./columns.ts";
import { Head } from "./head.tsx";
import { useLayers } from "./layers.ts";
import { Plot } from "./plot.tsx";
import { canZoomIn } from "./scale.ts";
import { useZoom, type Zoom } from "./use-zoom.ts";
import { WaitList } from "./wait-list.tsx";
import "./timeline.css";

const UNKNOWN_MEANS = "What the provider counted beyond all that is on record, such as a log's missing system prompt";

function useNotes(): Map<number, Notes> {
  const { conversation, rounds, replays, originalOf } = useScreen();
  const bookmarks = useBookmarks(conversation.id).data;
  const findings = useFindings(conversation.id).data;
  const retryOf = useRetry();
  // A turn makes no other call while it waits to retry one.
  const last = rounds.at(-1);
  const retrying = last && retryOf(last) !== null ? last.id : undefined;
  return useMemo(() => {
    const bookmarked = new Set(bookmarks?.map(({ request }) => request));
    for (const replay of replays) if (bookmarked.has(replay.id)) bookmarked.add(originalOf(replay).id);
    return notesOf(rounds, { findings: findings ?? [], bookmarked, retrying });
  }, [rounds, replays, originalOf, bookmarks, findings, retrying]);
}

function ZoomControls({ zoom: { span, isZoomed, closer, further, reset } }: { zoom: Zoom }): ReactNode {
  return (
    <div className="line zoom-controls">
      <IconButton
        icon={ZoomIn}
        className="quiet"
        label="Zoom in"
        title="Zoom in (+), or drag over the bars"
        disabled={!canZoomIn(span)}
        onClick={closer}
      />
      <IconButton
        icon={ZoomOut}
        className="quiet"
        label="Zoom out"
        title="Zoom out (−)"
        disabled={!isZoomed}
        onClick={further}
      />
      {isZoomed && (
        <>
          <span className="muted clip">
            {figure(span.from + 1)}–{figure(span.to)}
          </span>
          <LinkButton title="Show the whole conversation (0)" onClick={reset}>
            Show all
          </LinkButton>
        </>
      )}
    </div>
  );
}

/** The head of a conversation, and all of its rounds as bars. */
export function Timeline(): ReactNode {
  const { conversation, rounds, selected, showRequest, go } = useScreen();
  const { isFile } = usePlatform();
  const at = useMemo(() => (selected ? rounds.indexOf(selected) : -1), [rounds, selected]);
  const zoom = useZoom(at);
  const notes = useNotes();
  const { layersOf, legend, error } = useLayers();
  // A bar is as tall as the provider counted, like the peak of the totals. Our estimate stands in where it gave no count.
  const sizes = useMemo(() => rounds.map(({ usage, partTokens }) => usage?.input || totalTokens(partTokens)), [rounds]);
  const peakAt = useMemo(
    () => sizes.reduce((best, size, index) => (size > (sizes[best] ?? 0) ? index : best), 0),
    [sizes],
  );
  const tokens = useTotals(conversation.id).data?.window;
  const model = rounds[peakAt]?.model;
  const window = useMemo(() => (tokens && model !== undefined ? { tokens, model } : null), [tokens, model]);

  const select = (index: number | undefined): void => {
    const round = rounds[index ?? -1];
    // Stepping onto the latest round goes back to following it.
    if (round && round === rounds.at(-1)) go({ request: null, preview: null, against: null });
    else if (round) showRequest(round.id);
  };
  useShortcuts({
    ArrowLeft: () => select(at - 1),
    ArrowRight: () => select(at + 1),
    "[": () => select([...notes.keys()].findLast((index) => index < at)),
    "]": () => select([...notes.keys()].find((index) => index > at)),
    "+": zoom.closer,
    "=": zoom.closer,
    "-": zoom.further,
    "0": zoom.reset,
  });

  return (
    <section className="timeline" aria-label="Rounds">
      <div className="line timeline-head">
        <div className="line round-controls">
          <IconButton
            icon={ChevronLeft}
            label="Previous round"
            title="Previous round (←)"
            disabled={at <= 0}
            onClick={() => select(at - 1)}
          />
          <IconButton
            icon={ChevronRight}
            label="Next round"
            title="Next round (→)"
            disabled={at >= rounds.length - 1}
            onClick={() => select(at + 1)}
          />
          {!isFile && <BookmarkButton />}
        </div>
        {rounds.length > 0 && <Head at={at} peakAt={peakAt} peak={sizes[peakAt] ?? 0} />}
      </div>
      <TraceBox />
      <Plot at={at} zoom={zoom} sizes={sizes} notes={notes} layersOf={layersOf} window={window} select={select} />
      <div className="stack timeline-side">
        <ul className="legend" aria-label="Contents of a bar, from its foot">
          {legend.map(({ id, label }) => (
            <li key={id} data-content={id} title={id === "unknown" ? UNKNOWN_MEANS : undefined}>
              {label}
            </li>
          ))}
        </ul>
        {error && (
          <p className="problem clip" title={error.message}>
            The contents could not be read
          </p>
        )}
        {(zoom.isZoomed || canZoomIn(zoom.span)) && <ZoomControls zoom={zoom} />}
      </div>
      <WaitList />
    </section>
  );
}
