import type { Format } from "@context-lab/core";
import type { LogFacts } from "@context-lab/store";
import { type Json, recordOr } from "@context-lab/wire";
import type { LogTimeline } from "./timeline.ts";

export interface ReaderSetup {
  timeline: LogTimeline;
  /** Warnings of the same text are counted together, under the line of the first. */
  warn(warning: string): void;
}

/** Goes through one log's records in order. */
export interface LogReader {
  read(record: Json): void;
  facts(): Pick<LogFacts, "session" | "above" | "names" | "spawns"> & { title: string | null };
}

/** The log of one agent program. */
export interface LogKind {
  program: string;
  format: Format;
  /** Whether a record can only be from such a log. */
  recognises(record: Json): boolean;
  /** Where the program keeps them. */
  folders(environment: Readonly<Record<string, string | undefined>>, home: string): string[];
  /** For a program that writes sub-agents into their parent's file. Given each record in turn, it names the sub-agent, if any. */
  newSorter?(): (record: Json) => string | null;
  open(setup: ReaderSetup): LogReader;
}

/** A report of usage. Its counts may be written as text; any that is no number is warned of. */
export function countsOf(usage: unknown, warn: ReaderSetup["warn"]): Json {
  const counts = { ...recordOr(usage) };
  for (const [name, value] of Object.entries(counts)) {
    if (!name.endsWith("_tokens") || typeof value !== "string") continue;
    if (/^\s*\d+\s*$/.test(value)) counts[name] = Number(value);
    else warn("a token count is no number, and was passed over");
  }
  return counts;
}

/** A type or a role, in any letter case. */
export function wordOf(value: unknown): string {
  return typeof value === "string" ? value.trim().toLowerCase() : "";
}
