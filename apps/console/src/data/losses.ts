import type { ContextDrop } from "@context-lab/analysis";
import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { usePlatform } from "../platform.ts";
import { type PiecedList, readPieces } from "./changes.ts";
import { afterTheScreen, diagnosisKey } from "./diagnosis.ts";

export interface Losses {
  /** In the order of their requests. Every compaction has one, which names its event. */
  drops: ContextDrop[];
  /** How many things are listed as lost, and how many of them in compactions. What is unknown is not counted. */
  count: number;
  inCompactions: number;
}

function countOf(drops: readonly ContextDrop[]): number {
  return drops.reduce((sum, { losses }) => sum + losses.length, 0);
}

function counted({ items: drops }: PiecedList<ContextDrop>): Losses {
  return { drops, count: countOf(drops), inCompactions: countOf(drops.filter(({ cause }) => cause === "compaction")) };
}

/** What dropped out of a conversation's requests. */
export function useLosses(id: string): UseQueryResult<Losses> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: [...diagnosisKey(id), "losses"],
    async queryFn(context) {
      await afterTheScreen(context);
      const previous = context.client.getQueryData<PiecedList<ContextDrop>>(context.queryKey);
      return readPieces((known) => source.call("dropChanges", { id, body: { known } }), previous);
    },
    select: counted,
    structuralSharing: false,
  });
}
