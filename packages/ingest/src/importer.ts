import type { Event, Format } from "@context-lab/core";
import type { JsonRecord } from "./json-records.ts";

export interface ImportedConversation {
  title: string | null;
  format: Format;
  model: string | null;
  events: Event[];
}

/** One kind of file. */
export interface Importer {
  /** What it reads, for the message that refuses any other file. */
  describes: string;
  /** Returns nothing for a file of another kind. `at` is the time for events that record none. */
  read(records: readonly JsonRecord[], at: string, warn: (warning: string) => void): ImportedConversation[];
}
