import type { InferredLiveView, RequestFiles } from "@context-lab/analysis";
import { keepPreviousData, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { usePlatform } from "../platform.ts";
import { afterTheScreen, diagnosisKey } from "./diagnosis.ts";

/** The last round's answer stays on screen until the next is there, so that stepping through rounds does not flicker. */
export function useRequestFiles(conversation: string, request: string): UseQueryResult<RequestFiles> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: [...diagnosisKey(conversation), "files", request],
    async queryFn(context) {
      await afterTheScreen(context);
      return source.call("getRequestFiles", { id: request, signal: context.signal });
    },
    placeholderData: keepPreviousData,
  });
}

export function useLiveView(conversation: string, request: string): UseQueryResult<InferredLiveView> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: [...diagnosisKey(conversation), "live view", request],
    async queryFn(context) {
      await afterTheScreen(context);
      return source.call("getLiveView", { id: request, signal: context.signal });
    },
    placeholderData: keepPreviousData,
  });
}
