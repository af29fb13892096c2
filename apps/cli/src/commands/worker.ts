import { parseInput, Title } from "@context-lab/core";
import { type AccessOptions, type SharedOptions, storeName, withRuntime } from "../options.ts";
import { limitClosing } from "../outage.ts";
import { print } from "../output.ts";
import { untilStopped } from "../running-server.ts";
import { defaultWorkerName, needPostgres, Worker } from "../worker.ts";

export interface WorkerOptions extends SharedOptions, AccessOptions {
  name?: string;
}

export async function work(options: WorkerOptions): Promise<void> {
  if (!options.databaseUrl) throw needPostgres();
  const name = parseInput(Title, options.name ?? defaultWorkerName(), "--name");
  await withRuntime(options, async (runtime) => {
    const stopped = untilStopped();
    const worker = await new Worker(runtime, name).start();
    print(options, { worker: name, data: storeName(options) }, [
      `The worker ${name} takes its jobs from ${storeName(options)}. Press Ctrl+C to stop.`,
    ]);
    await stopped;
    await worker.drain();
    limitClosing(runtime.store);
    await worker.leave();
  });
  process.exit(0);
}
