import type { Contents, Stack } from "@context-lab/analysis";
import { keepPreviousData, skipToken, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { usePlatform } from "../platform.ts";
import { afterTheScreen, diagnosisKey } from "./diagnosis.ts";

/** A stack for each round, in the order of the rounds. A stack never changes, so only the new ones are read. */
export function useStacks(id: string): UseQueryResult<Stack[]> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: [...diagnosisKey(id), "stacks"],
    async queryFn(context) {
      await afterTheScreen(context);
      const had = context.client.getQueryData<Stack[]>(context.queryKey) ?? [];
      const { stacks } = await source.call("getStacks", { id, query: { skip: had.length } });
      return stacks.length > 0 ? had.concat(stacks) : had;
    },
    structuralSharing: false,
  });
}

/** It is read again when the conversation changes, since a later round may call a tool that none had called. */
export function useContents(conversation: string, request: string | null): UseQueryResult<Contents> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: [...diagnosisKey(conversation), "contents", request],
    queryFn: request ? ({ signal }) => source.call("getContents", { id: request, signal }) : skipToken,
    placeholderData: request ? keepPreviousData : undefined,
    structuralSharing: false,
  });
}
