import type { Install } from "@context-lab/api";
import type { UseQueryResult } from "@tanstack/react-query";
import { useReply } from "./use-route.ts";

/** The server may have been started again with other options, so this is read whenever it is shown. */
export function useInstall(enabled = true): UseQueryResult<Install> {
  return useReply("getInstall", {}, { enabled, gcTime: 0 });
}
