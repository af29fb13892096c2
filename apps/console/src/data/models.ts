import type { UpstreamInfo } from "@context-lab/core";
import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { usePlatform } from "../platform.ts";
import { sharedValue } from "../ui/shared-value.ts";

export const FIXTURE = "fixture";
const STORAGE_KEY = "model";

/** The model that Send and Replay use. It lasts as long as the tab, so no later visit spends money unasked. */
export const chosenModel = sharedValue(sessionStorage.getItem(STORAGE_KEY) ?? FIXTURE);

export function chooseModel(model: string): void {
  sessionStorage.setItem(STORAGE_KEY, model);
  chosenModel.set(model);
}

export function useUpstreams(): UseQueryResult<UpstreamInfo[]> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: ["upstreams"],
    queryFn: async () => (await source.call("listUpstreams")).items,
    staleTime: 0,
  });
}
