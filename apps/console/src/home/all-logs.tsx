import type { LogRun } from "@context-lab/api";
import { plural } from "@context-lab/core";
import { useMutation, useQueryClient } from "@tanstack/react-query";
import { type ReactNode, useEffect } from "react";
import { useReply } from "../data/use-route.ts";
import { usePlatform } from "../platform.ts";
import { Button } from "../ui/controls.tsx";

export const LOGS_KEY = ["logs"];
const RUN_KEY = ["log run"];
const PROGRESS_MS = 500;

function isUnderWay(run: LogRun | undefined): boolean {
  return run?.state === "importing" || run?.state === "following";
}

function sentenceOf({ state, filter, done, total, conversations, failed }: LogRun): string {
  const unread = failed > 0 ? `, and ${plural(failed, "file")} that cannot be read` : "";
  const made = plural(conversations, "conversation") + unread;
  if (state === "importing") return `Importing: ${done} of ${plural(total, "log")}.`;
  if (state === "following")
    return `Following ${filter ? `the logs with “${filter}”` : "all logs"}, new ones too: ${made}.`;
  return `${state === "stopped" ? "Stopped after" : "Read"} ${done} of ${plural(total, "log")}: ${made}.`;
}

interface AllLogsProps {
  filter: string;
  count: number;
  onStart: (() => void) | undefined;
}

/** Imports or follows all the logs that match. The server does the work, so it goes on when the list is closed. */
export function AllLogs({ filter, count, onStart }: AllLogsProps): ReactNode {
  const { source } = usePlatform();
  const client = useQueryClient();
  const { data: run } = useReply(
    "getLogRun",
    {},
    { queryKey: RUN_KEY, gcTime: 0, refetchInterval: ({ state }) => isUnderWay(state.data) && PROGRESS_MS },
  );
  const { mutate } = useMutation({
    mutationFn: (step: "import" | "follow" | "stop") =>
      step === "stop"
        ? source.call("stopLogRun", {})
        : source.call("importAllLogs", { body: { filter, follow: step === "follow" } }),
    onMutate: onStart,
    onSuccess: (next) => client.setQueryData(RUN_KEY, next),
  });
  // The list says which logs are imported, so it is read again when the first pass ends, and for each later conversation.
  const settled = run && run.state !== "idle" && run.state !== "importing" ? `${run.state} ${run.conversations}` : "";
  useEffect(() => {
    if (settled) void client.invalidateQueries({ queryKey: LOGS_KEY });
  }, [client, settled]);

  return (
    <div className="all-logs">
      <div className="line">
        {isUnderWay(run) ? (
          <Button onClick={() => mutate("stop")}>Stop</Button>
        ) : (
          <>
            <Button disabled={count === 0} onClick={() => mutate("import")}>
              Import {filter ? `the ${count} found` : "all"}
            </Button>
            <Button onClick={() => mutate("follow")}>Follow {filter ? "these" : "all"}</Button>
          </>
        )}
        {run?.state === "importing" && <progress aria-label="Importing all logs" max={run.total} value={run.done} />}
        <span className="muted" role="status">
          {run && run.state !== "idle" && sentenceOf(run)}
        </span>
      </div>
      {run && run.warnings.length > 0 && (
        <details>
          <summary>{plural(run.warnings.length, "warning")}</summary>
          <ul>
            {run.warnings.map((warning) => (
              <li key={warning}>{warning}</li>
            ))}
          </ul>
        </details>
      )}
    </div>
  );
}
