import type { Format } from "@context-lab/core";
import type { LogFacts } from "@context-lab/store";
import type { Json } from "@context-lab/wire";
import type { LogTimeline } from "./timeline.ts";

export interface ReaderSetup {
  timeline: LogTimeline;
  /** The sub-agent inside the file that is to be read, or null for the file's own conversation. */
  thread: string | null;
  /** Warnings of the same text are counted together, under the line of the first. */
  warn(warning: string): void;
}

/** Goes through one log's records in order. */
export interface LogReader {
  read(record: Json): void;
  facts(): Pick<LogFacts, "session" | "above" | "names" | "spawns"> & {
    title: string | null;
    /** The sub-agents whose records stand in this file too. */
    threads: string[];
  };
}

/** The log of one agent program. */
export interface LogKind {
  program: string;
  format: Format;
  /** Whether a record can only be from such a log. */
  recognises(record: Json): boolean;
  /** Where the program keeps them. */
  folders(environment: Readonly<Record<string, string | undefined>>, home: string): string[];
  open(setup: ReaderSetup): LogReader;
}

/** A type or a role, in any letter case. */
export function wordOf(value: unknown): string {
  return typeof value === "string" ? value.trim().toLowerCase() : "";
}
