import { allPages, byteSize, plural } from "@context-lab/core";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { usePlatform } from "../platform.ts";
import { importing, useImport } from "../shell/use-import.ts";
import { Chip } from "../ui/chip.tsx";
import { Loaded } from "../ui/states.tsx";
import { WHEN } from "../ui/words.ts";

const SHOWN = 50;

/** The logs in the agents' own folders. It lists their names when it is mounted, and opens one only when it is clicked. */
export function LogList(): ReactNode {
  const { source } = usePlatform();
  const { mutate } = useImport();
  const isBusy = importing.use() !== null;
  const [filter, setFilter] = useState("");
  const logs = useQuery({
    queryKey: ["logs"],
    queryFn: () => allPages((after) => source.call("listLogs", { query: { after } })),
    gcTime: 0,
  });
  return (
    <Loaded query={logs} what="The logs">
      {(all) => {
        if (all.length === 0)
          return (
            <p className="muted">
              There is none in <code>~/.claude/projects</code> or <code>~/.codex/sessions</code>. If yours are
              elsewhere, drop their folder here.
            </p>
          );
        const found = all.filter(({ name, program }) =>
          `${program} ${name}`.toLowerCase().includes(filter.trim().toLowerCase()),
        );
        return (
          <section className="logs" aria-label="Logs on this machine">
            <input
              className="field"
              type="search"
              aria-label="Filter the logs"
              placeholder={`Filter ${plural(all.length, "log")} by project, date or id`}
              value={filter}
              onChange={({ target }) => setFilter(target.value)}
            />
            {found.slice(0, SHOWN).map((log) => (
              <button
                key={log.path}
                type="button"
                className="entry"
                title={log.path}
                disabled={isBusy}
                onClick={() => mutate([log])}
              >
                <span className="clip log-name">{log.name}</span>
                <Chip>{log.program}</Chip>
                <span className="figure">{byteSize(log.bytes)}</span>
                <time className="figure">{WHEN.format(new Date(log.modifiedAt))}</time>
              </button>
            ))}
            {found.length > SHOWN && <p className="muted">And {found.length - SHOWN} older ones.</p>}
          </section>
        );
      }}
    </Loaded>
  );
}
