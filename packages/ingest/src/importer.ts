import type { Event, Format, TokenCounter } from "@context-lab/core";
import type { Capture, TokenCounts } from "@context-lab/store";
import type { JsonRecord } from "./json-records.ts";

export interface ImportedConversation {
  title: string | null;
  format: Format;
  model: string | null;
  events: Event[];
}

/** What a file holds: histories without requests, or calls from which histories are still to be stitched. */
export interface FileContent {
  conversations: ImportedConversation[];
  captures: Capture[];
}

/** One kind of file. */
export interface Importer {
  /** What it reads, for the message that refuses any other file. */
  describes: string;
  /** Null for a file of another kind. `at` is the time for events that record none. */
  read(records: readonly JsonRecord[], at: string, warn: (warning: string) => void): FileContent | null;
}

/** Gives a counter for one conversation, with the counts that it has made. */
export type NewTally = () => { count: TokenCounter; unsaved: TokenCounts };
