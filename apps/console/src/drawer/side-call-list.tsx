import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useRef } from "react";
import { useScreen } from "../conversation/screen.ts";
import { Gist } from "../ui/entry.tsx";
import { VirtualRows } from "../ui/virtual-rows.tsx";
import { placeOf } from "../ui/words.ts";

export function SideCallList(): ReactNode {
  const { sideCalls, selected, showRequest } = useScreen();
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: sideCalls.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => 24,
  });
  return (
    <div ref={scroller} className="pane-body drawer-list">
      <VirtualRows list={list} rows={sideCalls}>
        {(call) => (
          <button type="button" className="entry" aria-current={call === selected} onClick={() => showRequest(call.id)}>
            <span>{placeOf(call)}</span>
            <Gist text={call.outcome ?? call.status} />
          </button>
        )}
      </VirtualRows>
    </div>
  );
}
