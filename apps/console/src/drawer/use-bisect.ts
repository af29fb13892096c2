import { type BisectResult, heldTurns, type RequestOutline } from "@context-lab/core";
import { type BisectProgress, bisect, bisectSelection } from "@context-lab/diagnose";
import { type UseMutationResult, useMutation } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";
import { useScreen } from "../conversation/screen.ts";
import { turnAt } from "../history/rows.ts";
import { usePlatform } from "../platform.ts";

export interface BisectOrder {
  request: RequestOutline;
  answerHas: string;
  maxCalls: number;
}

export interface Bisection {
  run: UseMutationResult<BisectResult, Error, BisectOrder>;
  progress: BisectProgress | undefined;
  cancel(): void;
}

/** The search runs here and sends ordinary replays, so leaving the page ends it. */
export function useBisect(): Bisection {
  const { source } = usePlatform();
  const { turns, prompt, showRequest } = useScreen();
  const [progress, setProgress] = useState<BisectProgress>();
  const running = useRef<AbortController>(undefined);
  useEffect(() => () => running.current?.abort(), []);
  const run = useMutation({
    async mutationFn({ request: { id, conversation, turn }, answerHas, maxCalls }: BisectOrder) {
      const { model } = prompt;
      const stop = new AbortController();
      running.current = stop;
      setProgress({ calls: 0, maxCalls, best: null });
      const [manifest, { events }] = await Promise.all([
        source.call("getRequest", { id }),
        source.call("trace", { id: conversation, query: { q: answerHas } }),
      ]);
      const result = await bisect({
        ...{ answerHas, maxCalls, earlier: turn - 1, onProgress: setProgress, cancel: stop.signal },
        held: heldTurns(manifest.turns),
        suspects: events.map((seq) => turnAt(turns, seq)?.turn ?? 0),
        replay: (picked) =>
          source.call("replay", { id, body: { model, selection: bisectSelection(manifest.selection, picked) } }),
      });
      if (result.request && !stop.signal.aborted) showRequest(result.request);
      return result;
    },
  });
  return { run, progress, cancel: () => running.current?.abort() };
}
