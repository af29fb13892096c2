import type { Loss } from "@context-lab/analysis";
import { type ReactNode, useEffect, useEffectEvent, useState } from "react";
import { useScreen } from "../conversation/screen.ts";
import { useRequest } from "../data/requests.ts";
import { usePutBack } from "../replay/use-put-back.tsx";

/** Traces a loss in the request that needed it, and starts the trace's remedy as soon as that is known. */
export function useLossPutBack(): { putBack(loss: Loss): void; dialog: ReactNode } {
  const { address, selected, trace, go } = useScreen();
  const { start, dialog } = usePutBack();
  const manifest = useRequest(selected?.id).data?.manifest;
  const [wanted, setWanted] = useState<{ q: string; request: string }>();
  const isShown = wanted !== undefined && address.q === wanted.q && selected?.id === wanted.request;
  const isReady = isShown && manifest?.id === wanted.request && trace.data !== undefined && !trace.isPlaceholderData;

  const begin = useEffectEvent(() => {
    setWanted(undefined);
    // Without a remedy, the trace on screen says why.
    if (trace.data?.remedy) start(trace.data.remedy.selection);
  });
  useEffect(() => {
    if (isReady) begin();
  }, [isReady]);
  // Someone who has moved on in the meantime must not get a replay when they come back.
  useEffect(
    () => (isShown ? () => setWanted((now) => (now === wanted ? undefined : now)) : undefined),
    [isShown, wanted],
  );

  return {
    putBack({ trace: q, request: first, laterAt, back }) {
      const request = laterAt && !back ? laterAt.request : first;
      setWanted({ q, request });
      go({ q, request, drawer: "lost", preview: null, against: null });
    },
    dialog,
  };
}
