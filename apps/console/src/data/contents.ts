import type { Contents, Stack } from "@context-lab/analysis";
import { keepPreviousData, type UseQueryOptions, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { usePlatform } from "../platform.ts";
import { afterTheScreen, diagnosisKey } from "./diagnosis.ts";
import type { DataSource } from "./source.ts";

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
export function contentsQuery(source: DataSource, conversation: string, request: string): UseQueryOptions<Contents> {
  return {
    queryKey: [...diagnosisKey(conversation), "contents", request],
    queryFn: ({ signal }) => source.call("getContents", { id: request, signal }),
    structuralSharing: false,
  };
}

export function useContents(conversation: string, request: string): UseQueryResult<Contents> {
  return useQuery({ ...contentsQuery(usePlatform().source, conversation, request), placeholderData: keepPreviousData });
}
