import { Worker } from "node:worker_threads";
import { messageOf } from "@context-lab/core";
import { SANDBOX_LIMITS, type SandboxJob, type SandboxResult, timeLimitMessage } from "./job.ts";

/** How long past its limit a job may take to notice the interrupt, before its thread is ended. */
const GRACE_MS = 500;

export type Sandbox = (job: Omit<SandboxJob, "milliseconds">) => Promise<SandboxResult>;

/** Runs JavaScript in QuickJS, on a fresh thread each time. `workerFile` is the built `worker.ts`. */
export function createSandbox(workerFile: string, milliseconds: number = SANDBOX_LIMITS.milliseconds): Sandbox {
  return async (job) => {
    const workerData: SandboxJob = { ...job, milliseconds };
    // An engine that aborts prints to its own streams, which are not the server's.
    const worker = new Worker(workerFile, { workerData, env: {}, stdout: true, stderr: true });
    let watchdog: NodeJS.Timeout | undefined;
    try {
      return await new Promise<SandboxResult>((resolve) => {
        const fail = (text: string): void => resolve({ ok: false, text });
        worker.on("message", (message: SandboxResult | "started") => {
          if (message !== "started") resolve(message);
          // Some built-ins never look at the interrupt.
          else watchdog = setTimeout(fail, milliseconds + GRACE_MS, timeLimitMessage(milliseconds));
        });
        worker.on("error", (error) => fail(`The sandbox gave up on this code: ${messageOf(error)}`));
        worker.on("exit", () => fail("The sandbox ended without a result."));
      });
    } finally {
      clearTimeout(watchdog);
      await worker.terminate();
    }
  };
}
