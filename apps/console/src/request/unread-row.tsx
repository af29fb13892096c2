import { QUIET, type TurnEntry, turnsLabel } from "@context-lab/core";
import { type ReactNode, useEffect, useEffectEvent } from "react";
import { pageAt, type ReadPages, type Span } from "../data/request-pages.ts";
import { useBuiltRequest } from "../data/requests.ts";
import { firstPassing } from "../history/first-passing.ts";
import { LinkButton } from "../ui/controls.tsx";

export const ROW_HEIGHT = 24;
/** Rows that only pass by, as when the scroll bar is dragged, are not read. */
const READ_AFTER_MS = 40;

/** A turn has about one block for each event that says something, so the list hardly moves when they come. */
export function unreadHeight({ unit, from, to }: Span, turns: readonly TurnEntry[]): number {
  if (unit === "block") return ROW_HEIGHT;
  const first = firstPassing(turns, ({ turn }) => turn >= from);
  const shapes = turns.slice(first, first + to - from + 1).map(({ shape }) => shape);
  return ROW_HEIGHT * Math.max(1, shapes.join("").replaceAll(QUIET, "").length);
}

interface UnreadRowProps {
  /** The request that the span is in. */
  id: string;
  span: Span;
  height: number;
  /** A list also renders some rows beyond its edges, and each of those may be a whole page. */
  isInView: boolean;
  failed: ReadPages["failed"];
  onWanted(page: Span): void;
}

/** Stands for a block or some turns until their page has come, and asks for that page. */
export function UnreadRow({ id, span, height, isInView, failed, onWanted }: UnreadRowProps): ReactNode {
  const want = useEffectEvent(() => onWanted(pageAt(span)));
  // biome-ignore lint/correctness/useExhaustiveDependencies: the row stays mounted when a step shows another request.
  useEffect(() => {
    if (!isInView) return;
    const timer = setTimeout(want, READ_AFTER_MS);
    return () => clearTimeout(timer);
  }, [id, isInView]);
  const error = failed[0]?.error;
  return (
    <p className="entry unread" style={{ height }} aria-busy={!error}>
      <span className={error ? "clip problem" : "muted"}>
        {error?.message ?? (span.unit === "turn" ? `Loading ${turnsLabel([span])}…` : "Loading…")}
      </span>
      {error && <LinkButton onClick={() => Promise.all(failed.map(({ refetch }) => refetch()))}>Try again</LinkButton>}
    </p>
  );
}

/** Stands for the changes of a request that is not built. Any of its turns may have some. */
export function PendingChanges({ id }: { id: string }): ReactNode {
  const { isFetching, error, refetch } = useBuiltRequest(id);
  return (
    <p className="line part-head">
      <b>Changes</b>
      <span className={error ? "problem clip" : "muted clip"}>
        {error?.message ?? "not known until the whole request is built"}
      </span>
      <LinkButton disabled={isFetching} onClick={() => refetch()}>
        {isFetching ? "Building…" : "Build it"}
      </LinkButton>
      <span className="figure">pending</span>
    </p>
  );
}
