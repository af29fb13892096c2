import type { CacheRow, Finding, Trace, Visibility } from "@context-lab/core";
import { allPages } from "@context-lab/core";
import { keepPreviousData, skipToken, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { usePlatform } from "../platform.ts";

/** Everything under this key is read again when its conversation changes. */
export const diagnosisKey = (id: string): string[] => ["diagnosis", id];

export function useTrace(id: string, q: string | null, request: string | undefined): UseQueryResult<Trace> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: [...diagnosisKey(id), "trace", q, request],
    queryFn: q?.trim() ? ({ signal }) => source.call("trace", { id, query: { q, request }, signal }) : skipToken,
    placeholderData: q?.trim() ? keepPreviousData : undefined,
    structuralSharing: false,
  });
}

export function useVisibility(id: string): UseQueryResult<Visibility[]> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: [...diagnosisKey(id), "visibility"],
    queryFn: () => allPages((after) => source.call("listVisibility", { id, query: { after } })),
    structuralSharing: false,
  });
}

export function useFindings(id: string): UseQueryResult<Finding[]> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: [...diagnosisKey(id), "findings"],
    queryFn: () => allPages((after) => source.call("listFindings", { id, query: { after } })),
  });
}

export function useCacheRows(id: string): UseQueryResult<CacheRow[]> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: [...diagnosisKey(id), "cache"],
    queryFn: () => allPages((after) => source.call("listCache", { id, query: { after } })),
  });
}

export function usePrices(): UseQueryResult<string> {
  const { source } = usePlatform();
  return useQuery({ queryKey: ["prices"], queryFn: async () => (await source.call("getPrices")).yaml, gcTime: 0 });
}
