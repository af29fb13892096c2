import { useQuery } from "@tanstack/react-query";
import { usePlatform } from "../platform.ts";
import { useInstall } from "./install.ts";

const RECHECK_MS = 1000;

/** Why work that has not begun is waiting, or null where the server does its own work. It asks only while `isWaiting`. */
export function useQueueState(isWaiting: boolean): "no-worker" | "busy" | null {
  const { source, isFile } = usePlatform();
  const { data } = useQuery({
    queryKey: ["workers"],
    queryFn: () => source.call("listWorkers"),
    enabled: isWaiting && !isFile,
    refetchInterval: ({ state }) => (state.data?.queued === false ? false : RECHECK_MS),
    staleTime: 0,
  });
  if (!isWaiting || !data?.queued) return null;
  return data.items.length === 0 ? "no-worker" : "busy";
}

/** What to do while no worker is up. The command is asked for only while `isShown`. */
export function useNoWorkerWords(isShown: boolean): string {
  const command = useInstall(isShown).data?.command;
  if (!command) return "no worker is up.";
  return `no worker is up. Set CONTEXT_LAB_DATABASE_URL and run: ${command} worker`;
}
