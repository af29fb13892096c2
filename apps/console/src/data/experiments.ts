import { allPages, EXPERIMENTS_CHANGED, type Experiment, type ExperimentCase, type SpecFile } from "@context-lab/core";
import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { usePlatform } from "../platform.ts";

export const EXPERIMENTS_KEY = [EXPERIMENTS_CHANGED];
/** A run whose process has been killed writes nothing more, so only a fresh look shows that it has ended. */
const RECHECK_MS = 10_000;

export function useSpecs(): UseQueryResult<SpecFile[]> {
  const { source } = usePlatform();
  return useQuery({ queryKey: ["specs"], queryFn: async () => (await source.call("listSpecs")).items });
}

/** Newest first. */
export function useExperiments(): UseQueryResult<Experiment[]> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: EXPERIMENTS_KEY,
    queryFn: async () => (await allPages((after) => source.call("listExperiments", { query: { after } }))).reverse(),
    refetchInterval: ({ state }) => (state.data?.some(({ status }) => status === "running") ? RECHECK_MS : false),
  });
}

export interface Cell {
  selection: string;
  depth?: number | undefined;
  kind?: string | undefined;
}

export function useCases(id: string, cell: Cell): UseQueryResult<ExperimentCase[]> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: ["cases", id, cell],
    queryFn: () => allPages((after) => source.call("listCases", { id, query: { ...cell, after } })),
  });
}
