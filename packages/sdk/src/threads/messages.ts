import { type ErrorCode, messageOf, UserError } from "@context-lab/core";
import { explainDiskFault, type Seat } from "@context-lab/store";

/** Where a use case runs in a process that stays up. The first two are lasting threads, and a job has a process to itself. */
export type Place = "upkeep" | "analysis" | "job";

/** How a caller follows its work: a signal that cancels it, and listeners. The work can wait for a listener to finish. */
export interface Watch {
  cancel?: AbortSignal;
}

/** Runs use cases away from the calling thread. `run` in use-cases.ts is the typed way to it. */
export interface Threads {
  call(place: Place, name: string, input: unknown, watch: Watch): Promise<unknown>;
  /** Starts the lasting threads now, so that the first answers need not wait for their code to load. */
  startAhead(): void;
}

/** What it takes to open the same store again. */
export interface RunnerSetup {
  version: string;
  distFolder: string;
  fixturesFolder: string;
  environment: Record<string, string | undefined>;
  data: string;
  databaseUrl: string | undefined;
  seat: Seat;
}

/** A copy between threads would lose an error's class and its code. */
export interface SentError {
  code: ErrorCode | null;
  message: string;
  stack: string | undefined;
}

export type ToRunner =
  | { type: "setup"; setup: RunnerSetup }
  | { type: "call"; id: number; name: string; input: unknown; listeners: string[] }
  | { type: "cancel"; id: number }
  | { type: "heard"; notice: number }
  | { type: "close" };

export type FromRunner =
  | { type: "done"; id: number; result: unknown }
  | { type: "failed"; id: number; error: SentError }
  | { type: "notice"; id: number; notice: number; listener: string; args: unknown[] }
  | { type: "wrote" }
  | { type: "report"; error: SentError }
  | { type: "tell"; line: string };

export function toSent(thrown: unknown): SentError {
  const error = explainDiskFault(thrown);
  return {
    code: error instanceof UserError ? error.code : null,
    message: messageOf(error),
    stack: error instanceof Error ? error.stack : undefined,
  };
}

export function fromSent({ code, message, stack }: SentError): Error {
  return code ? new UserError(code, message) : Object.assign(new Error(message), { stack });
}
