import { type RequestOutline, totalTokens } from "@context-lab/core";
import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useRef } from "react";
import { useScreen } from "../conversation/screen.ts";
import { useCall } from "../data/requests.ts";
import { Gist } from "../ui/entry.tsx";
import { Empty } from "../ui/states.tsx";
import { VirtualRows } from "../ui/virtual-rows.tsx";
import { placeOf, tokenChange } from "../ui/words.ts";

/** The outline lacks the outcome of an answered round. */
function OriginalOutcome({ original }: { original: RequestOutline }): ReactNode {
  const { data, isPending } = useCall(original);
  return <Gist text={isPending ? "…" : (data?.outcome ?? original.status)} />;
}

export function ReplayList(): ReactNode {
  const { replays, compared, originalOf, showRequest } = useScreen();
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: replays.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => 24,
  });
  if (replays.length === 0)
    return <Empty title="No replays yet">Change the ticks, then press “Replay with this selection”.</Empty>;
  return (
    <div ref={scroller} className="pane-body drawer-list">
      <VirtualRows list={list} rows={replays.toReversed()}>
        {(replay) => {
          const original = originalOf(replay);
          return (
            <button
              type="button"
              className="entry replay-row"
              aria-current={replay === compared}
              onClick={() => showRequest(replay.id)}
            >
              <span>{placeOf(original)}</span>
              <span className="muted">
                {tokenChange(totalTokens(replay.partTokens) - totalTokens(original.partTokens))}
              </span>
              <OriginalOutcome original={original} />
              <span className="muted">→</span>
              <Gist text={replay.outcome ?? replay.status} />
            </button>
          );
        }}
      </VirtualRows>
    </div>
  );
}
