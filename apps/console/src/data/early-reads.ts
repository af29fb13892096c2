import type { RequestOutline } from "@context-lab/api";
import { useQueryClient } from "@tanstack/react-query";
import { useMemo } from "react";
import { usePlatform } from "../platform.ts";
import { contentsQuery } from "./contents.ts";
import type { Overview } from "./overview.ts";
import { eventsQuery } from "./queries.ts";
import { viewQuery } from "./requests.ts";

/** A query starts only once its component is laid out. These start before that, so the server works while the page does. */
export function useEarlyReads(
  { conversation, turns }: Overview,
  selected: RequestOutline | undefined,
  showsContents: boolean,
): void {
  const { source } = usePlatform();
  const client = useQueryClient();
  useMemo(() => {
    if (!selected) return;
    void client.prefetchQuery(viewQuery(source, selected.id));
    // A reconstructed request may prove too long to be listed by name.
    if (showsContents && selected.fidelity !== "reconstructed")
      void client.prefetchQuery(contentsQuery(source, conversation.id, selected.id));
    const total = turns.at(-1)?.lastSeq ?? 0;
    if (selected.upTo > 0) void client.prefetchQuery(eventsQuery(source, conversation.id, selected.upTo, total));
  }, [client, source, conversation.id, turns, selected, showsContents]);
}
