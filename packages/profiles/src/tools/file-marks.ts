import type { LineRange } from "./use.ts";

/** What a tool or an attachment shows, without the agent's own words around it. */
export interface Shown {
  text: string;
  /** The file, where the agent names it. */
  path?: string | undefined;
  /** The lines that the agent says it shows. */
  lines?: LineRange | undefined;
  totalLines?: number | undefined;
  /** A part that is not given in lines. */
  portion?: string | undefined;
  /** The agent says that it has left something out. */
  isCut?: boolean | undefined;
  exitCode?: number | undefined;
}

export type ShownFile = Shown & { path: string };

/** How one agent writes of files in its results and in the text that it injects. */
export interface FileMarks {
  /** Takes the agent's frame off the result of a read. Null for a text without that frame. */
  ofRead?(text: string): Shown | null;
  /** The same for the result of a shell command. */
  ofShell?(text: string): Shown | null;
  /** The files that a result shows under their own names, whatever the call said. */
  namedIn?(text: string, tool: string): ShownFile[];
  /** The files that it has put into a message, such as one that the person mentioned. */
  attachedIn?(text: string): ShownFile[];
  /** A result that stands in for the file's text. */
  stubs?: RegExp[];
  /** A result of a call that did nothing. Several formats have no flag for that. */
  failures?: RegExp[];
  /** A result that reads like an error. From a shell, it may come from a program that ran after the rest. */
  errors?: RegExp[];
  /** An injected text which says that a file has changed. The first group is the path. */
  changeNotices?: RegExp[];
  /** A result that says where the shell stands. The first group is the folder. */
  folderNotice?: RegExp;
}

export function rangeOf(from: string | undefined, to: string | undefined): LineRange {
  return { from: Number(from), to: Number(to) };
}
