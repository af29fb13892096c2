import { type ContextLab, commandLine, findServers, shellWord } from "@context-lab/sdk";
import { DEFAULT_PORT } from "./options.ts";

/** What output needs in order to send a person on. */
export interface NextSteps {
  /** The address of a path of the console, such as a finding's `link`. */
  link(path: string): string;
  /** A line that a shell can run, for this install and this store. Each word is quoted as needed. */
  command(...words: string[]): string;
  /** Goes at the end of output that has a link. It is empty while a console is running, and otherwise says how to start one. */
  howToOpen: string[];
}

export async function nextSteps(lab: ContextLab): Promise<NextSteps> {
  const [server] = await findServers(lab);
  const program = commandLine(lab);
  return {
    link: (path) => `${server ?? `http://127.0.0.1:${DEFAULT_PORT}`}${path}`,
    command: (...words) => [program, ...words.map(shellWord)].join(" "),
    howToOpen: server ? [] : [`Links open once the console runs: ${program}`],
  };
}
