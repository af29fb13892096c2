import type { ReactNode } from "react";
import { useInstall } from "../data/install.ts";
import { ShellLine } from "./shell-line.tsx";

/** An imported id may be any text. */
function quoted(word: string): string {
  return /^[\w.-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** A command of Context Lab, written so that it runs with this install and on this store. */
export function CommandLine({ words }: { words: readonly string[] }): ReactNode {
  const { data: install, error } = useInstall();
  if (!install) return error && <p className="problem">{error.message}</p>;
  return (
    <div className="stack command-line">
      <ShellLine label="the command" text={`${install.command} ${words.map(quoted).join(" ")}`} />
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
