import type { ContentItem, Contents, Stack } from "@context-lab/analysis";
import {
  keepPreviousData,
  type QueryFunctionContext,
  type UseQueryOptions,
  type UseQueryResult,
  useQuery,
} from "@tanstack/react-query";
import { usePlatform } from "../platform.ts";
import { joinPieces, knownDigests, type PiecedList } from "./changes.ts";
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

type PiecedContents = Contents & PiecedList<ContentItem>;

const contentsKey = (conversation: string): string[] => [...diagnosisKey(conversation), "contents"];

/** Neighbouring requests have nearly the same items, so only those that the last reading lacked are read. */
async function readContents(
  { client, signal }: QueryFunctionContext,
  source: DataSource,
  conversation: string,
  id: string,
): Promise<PiecedContents> {
  const earlier = client.getQueriesData<PiecedContents>({ queryKey: contentsKey(conversation) });
  const previous = earlier.findLast(([, contents]) => contents)?.[1];
  const body = { known: knownDigests(previous) };
  const { pieces, ...rest } = await source.call("contentChanges", { id, body, signal });
  const { byDigest, items } = joinPieces({ pieces }, previous);
  return { ...rest, byDigest, items };
}

/** It is read again when the conversation changes, since a later round may call a tool that none had called. */
export function contentsQuery(source: DataSource, conversation: string, request: string): UseQueryOptions<Contents> {
  return {
    queryKey: [...contentsKey(conversation), request],
    queryFn: (context) => readContents(context, source, conversation, request),
    structuralSharing: false,
  };
}

export function useContents(conversation: string, request: string): UseQueryResult<Contents> {
  return useQuery({ ...contentsQuery(usePlatform().source, conversation, request), placeholderData: keepPreviousData });
}
