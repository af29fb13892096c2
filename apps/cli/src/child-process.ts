import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { isatty } from "node:tty";
import { messageOf, systemCode } from "@context-lab/core";
import { say } from "./output.ts";

const SIGNALS: readonly NodeJS.Signals[] =
  process.platform === "win32" ? ["SIGINT", "SIGTERM"] : ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR2"];
const NOT_FOUND = 127;
const NOT_RUNNABLE = 126;

/** A terminal sends its keys' signals to the child itself. A second one would make many agents quit at once. */
function reachesChild(signal: NodeJS.Signals): boolean {
  return (signal === "SIGINT" || signal === "SIGQUIT") && [0, 1, 2].some(isatty);
}

/** Runs a program on this terminal, and returns its exit code as a shell would give it. */
export async function runInTerminal(
  [program = "", ...args]: readonly string[],
  variables: Record<string, string>,
): Promise<number> {
  const child = spawn(program, args, { stdio: "inherit", env: { ...process.env, ...variables } });
  const pass = (signal: NodeJS.Signals): boolean => reachesChild(signal) || child.kill(signal);
  for (const signal of SIGNALS) process.on(signal, pass);
  try {
    const [code, signal]: (number | NodeJS.Signals | null)[] = await once(child, "exit");
    return typeof signal === "string" ? 128 + constants.signals[signal] : Number(code);
  } catch (error) {
    const missing = systemCode(error) === "ENOENT";
    say(missing ? `There is no program "${program}".` : `"${program}" cannot be run: ${messageOf(error)}.`);
    return missing ? NOT_FOUND : NOT_RUNNABLE;
  } finally {
    for (const signal of SIGNALS) process.off(signal, pass);
  }
}
