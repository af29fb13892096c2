import { cacheReuse } from "@context-lab/core";
import { lazy, type ReactNode, Suspense, useMemo } from "react";
import { useScreen } from "../conversation/screen.ts";
import { useOverview } from "../data/queries.ts";

const CachePlot = lazy(async () => ({ default: (await import("./cache-plot.tsx")).CachePlot }));

function CacheFigure({ id, label }: { id: string; label?: string }): ReactNode {
  const requests = useOverview(id).data?.requests.items;
  const rounds = useMemo(
    () => requests?.filter(({ purpose, usage }) => purpose === "round" && usage !== null),
    [requests],
  );
  if (!rounds) return null;
  const reuse = cacheReuse(rounds);
  return (
    <figure className="cache-figure">
      <figcaption>
        {label && <b>{label}</b>}
        {reuse === null ? (
          <p className="muted">Reuse shows from the second request whose reply reports its cache.</p>
        ) : (
          <p>
            <b>{Math.round(reuse * 100)}%</b> of prefix tokens were read from the{" "}
            {rounds.every(({ model }) => model === "fixture") && "simulated "}cache, after the first request.
          </p>
        )}
        <p className="muted">■ read □ all input</p>
      </figcaption>
      <Suspense>
        <CachePlot rounds={rounds} />
      </Suspense>
    </figure>
  );
}

/** A lab that compares conversations gets one plot for each. */
export function CacheView(): ReactNode {
  const { id, lab } = useScreen().conversation;
  const shown = lab && lab.conversations.length > 1 ? lab.conversations : [{ id }];
  return (
    <div className="cache-view">
      {shown.map((conversation) => (
        <CacheFigure key={conversation.id} {...conversation} />
      ))}
    </div>
  );
}
