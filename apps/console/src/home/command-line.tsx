import type { ReactNode } from "react";
import { useInstall } from "../data/install.ts";
import { usePlatform } from "../platform.ts";
import { ShellLine } from "./shell-line.tsx";

/** An imported id may be any text. */
function quoted(word: string): string {
  return /^[\w.-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** A command of Context Lab, written so that it runs with this install and on this store. An exported page knows neither. */
export function CommandLine({ words }: { words: readonly string[] }): ReactNode {
  const { isFile } = usePlatform();
  const { data: install, error } = useInstall(!isFile);
  const line = words.map(quoted).join(" ");
  if (isFile) return <ShellLine label="the command" text={`context-lab ${line}`} />;
  if (!install) return error && <p className="problem">{error.message}</p>;
  return (
    <div className="stack command-line">
      <ShellLine label="the command" text={`${install.command} ${line}`} />
      {install.needsDatabaseUrl ? (
        <p className="muted">
          First set <code>CONTEXT_LAB_DATABASE_URL</code> to this server’s database. This page is never told its URL.
        </p>
      ) : (
        install.needsToken && <p className="muted">Run it on the server’s machine, as its user. It needs no token.</p>
      )}
    </div>
  );
}
