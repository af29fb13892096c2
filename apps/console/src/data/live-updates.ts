import { EXPERIMENTS_CHANGED } from "@context-lab/api";
import { type QueryClient, useQueryClient } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { usePlatform } from "../platform.ts";
import { sharedValue } from "../ui/shared-value.ts";
import { totalsAbove } from "./cost.ts";
import { diagnosisKey } from "./diagnosis.ts";
import { EXPERIMENTS_KEY } from "./experiments.ts";
import { CONVERSATIONS_KEY, forgetListCursor, overviewKey } from "./queries.ts";
import { WAITS_KEY } from "./waits.ts";

/**
 * Refreshes queries one run at a time, with one more run if changes came meanwhile.
 * Cancelling instead would show nothing for as long as changes kept coming.
 */
function refresher(client: QueryClient): (keys: string[][]) => void {
  const waiting = new Map<string, string[]>();
  let running = false;
  return async (keys) => {
    for (const key of keys) waiting.set(key.join("/"), key);
    if (running) return;
    running = true;
    while (waiting.size > 0) {
      const batch = [...waiting.values()];
      waiting.clear();
      await Promise.all(
        batch.map(async (queryKey) => {
          // A first load that is under way may have read the store before the change.
          if (client.isFetching({ queryKey })) await client.refetchQueries({ queryKey }, { cancelRefetch: false });
          await client.invalidateQueries({ queryKey });
        }),
      );
    }
    running = false;
  };
}

/** What each reply that is still streaming has said so far, by request. */
export const arriving = sharedValue<Record<string, string>>({});

/** Keeps what is on screen in step with the store, and returns whether the connection holds. */
export function useLiveUpdates(): boolean {
  const { source } = usePlatform();
  const client = useQueryClient();
  const [connected, setConnected] = useState(true);
  useEffect(() => {
    const refresh = refresher(client);
    // A diagnosis can take a while, and must not hold up the history.
    const rediagnose = refresher(client);
    let wasConnected = false;
    return source.watch({
      connected() {
        setConnected(true);
        if (wasConnected) forgetListCursor(client);
        wasConnected = true;
        refresh([CONVERSATIONS_KEY, EXPERIMENTS_KEY, WAITS_KEY, ["overview"]]);
        rediagnose([["diagnosis"]]);
        void client.invalidateQueries({ predicate: ({ state }) => state.status === "error" });
      },
      disconnected: () => setConnected(false),
      arriving: arriving.set,
      changed(conversations) {
        if (conversations.includes(EXPERIMENTS_CHANGED)) refresh([EXPERIMENTS_KEY]);
        refresh([WAITS_KEY, CONVERSATIONS_KEY, ...conversations.map(overviewKey)]);
        rediagnose([...conversations.map(diagnosisKey), ...totalsAbove(client, conversations)]);
      },
    });
  }, [source, client]);
  return connected;
}
