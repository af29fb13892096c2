import { tryJson } from "@context-lab/core";
import { recordOr, textOr } from "@context-lab/formats";
import type { Beside } from "../log.ts";

const SAVED_TO = /^<persisted-output>\s+Output too large \([^\n]*? saved to: (?:[^\n]*[/\\])?([^\n/\\]+)\n/;

function stemOf({ logPath }: Beside): string {
  return (logPath.at(-1) ?? "").replace(/\.jsonl(\.\w+)?$/, "");
}

/** A file in the folder of the log's session. A sub-agent's log lies inside that folder. */
export function sessionFile(beside: Beside, names: readonly string[]): string | null {
  return beside.logPath.at(-2) === "subagents" ? beside.read(names, 1) : beside.read([stemOf(beside), ...names]);
}

/** All that a tool returned, where the model got only a preview. Of the path in the log, only the last name is used. */
export function wholeOutput(beside: Beside, preview: string): string | null {
  const name = SAVED_TO.exec(preview)?.[1];
  return name ? sessionFile(beside, ["tool-results", name]) : null;
}

/** The id of the call that started the sub-agent whose log this is, or nothing. */
export function startingCall(beside: Beside): string {
  return textOr(recordOr(tryJson(beside.read([`${stemOf(beside)}.meta.json`]) ?? "")).toolUseId);
}

export function isCompanion(path: readonly string[]): boolean {
  const [above, folder, name = ""] = ["", "", ...path].slice(-3);
  if (folder === "subagents") return name.endsWith(".meta.json");
  return folder === "tool-results" || (above === "subagents" && folder === "model-calls");
}
