import { projectName } from "@context-lab/analysis";
import { type FoundLog, matchesLog } from "@context-lab/api";
import { byteSize, plural } from "@context-lab/core";
import { type ReactNode, useState } from "react";
import { useList } from "../data/use-route.ts";
import { importing, useImport } from "../shell/use-import.ts";
import { Chip } from "../ui/chip.tsx";
import { EntryButton, LinkButton } from "../ui/controls.tsx";
import { Loaded } from "../ui/states.tsx";
import { WHEN } from "../ui/words.ts";
import { AllLogs, LOGS_KEY } from "./all-logs.tsx";

const SHOWN = 50;

function LogRow({ log }: { log: FoundLog }): ReactNode {
  const { mutate } = useImport();
  const isBusy = importing.use().length > 0;
  return (
    <EntryButton title={log.path} disabled={isBusy} onClick={() => mutate([log])}>
      <span className="line log-name">
        <span className="clip grow">{log.title || log.name}</span>
        {log.conversation && <Chip tone="good">imported</Chip>}
      </span>
      <Chip>{log.program}</Chip>
      <span className="clip muted log-project" title={log.project}>
        {projectName(log.project)}
      </span>
      {log.subAgents > 0 && <span className="figure">{plural(log.subAgents, "sub-agent")}</span>}
      {log.bytes !== null && <span className="figure">{byteSize(log.bytes)}</span>}
      <time className="figure">{WHEN.format(new Date(log.modifiedAt))}</time>
    </EntryButton>
  );
}

/** The logs in the agents' own folders, which are looked at only once this is mounted. */
export function LogList({ onImportAll }: { onImportAll: (() => void) | undefined }): ReactNode {
  const [filter, setFilter] = useState("");
  const [shown, setShown] = useState(SHOWN);
  const logs = useList("listLogs", {}, { queryKey: LOGS_KEY, gcTime: 0 });
  return (
    <Loaded query={logs} what="The logs">
      {(all) => {
        const found = all.filter((log) => matchesLog(log, filter));
        return (
          <section className="logs" aria-label="Logs on this machine">
            {all.length === 0 ? (
              <p className="muted">
                No log of Claude Code, Codex, opencode, Gemini CLI or pi is in its usual folder. If yours are elsewhere,
                drop their folder here.
              </p>
            ) : (
              <input
                className="field"
                type="search"
                aria-label="Filter the logs"
                placeholder={`Filter ${plural(all.length, "log")} by title, project, agent or date`}
                value={filter}
                onChange={({ target }) => setFilter(target.value)}
              />
            )}
            <AllLogs filter={filter.trim()} count={found.length} onStart={onImportAll} />
            {found.slice(0, shown).map((log) => (
              <LogRow key={log.path} log={log} />
            ))}
            {found.length > shown && (
              <LinkButton onClick={() => setShown(shown + SHOWN)}>
                Show more of the {plural(found.length - shown, "older log")}
              </LinkButton>
            )}
          </section>
        );
      }}
    </Loaded>
  );
}
