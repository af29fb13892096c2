import type { Conversation } from "@context-lab/core";
import { useMemo } from "react";
import { useConversations } from "../data/queries.ts";

/** The sub-agents that a conversation started itself, oldest first. */
export function useSubAgents(id: string): Conversation[] {
  const { data } = useConversations();
  return useMemo(
    () => (data ?? []).filter(({ parent }) => parent?.id === id && parent.kind === "sub-agent").reverse(),
    [data, id],
  );
}
