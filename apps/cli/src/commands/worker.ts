import { parseInput, Title } from "@context-lab/core";
import { needPostgres, WORKER_NAME, Worker } from "@context-lab/sdk";
import type { Command } from "commander";
import { withAccessOptions } from "../arguments.ts";
import { type SharedOptions, withServingLab } from "../options.ts";
import { print } from "../output.ts";
import { stopWorkers, untilStopped } from "../stopping.ts";

async function work(options: SharedOptions & { name?: string }): Promise<void> {
  if (!options.databaseUrl) throw needPostgres();
  const name = parseInput(Title, options.name ?? WORKER_NAME, "--name");
  await withServingLab(options, async (lab) => {
    const stopped = untilStopped();
    const worker = await new Worker(lab, name).start();
    print(options, { worker: name, data: lab.storeName }, [
      `The worker ${name} takes its jobs from ${lab.storeName}. Press Ctrl+C to stop.`,
    ]);
    await stopped;
    await stopWorkers(lab, [worker]);
  });
  process.exit(0);
}

export function addWorkerCommand(program: Command): void {
  withAccessOptions(program.command("worker"))
    .summary("run turns from a PostgreSQL store")
    .description("run turns and experiment batches from a PostgreSQL store")
    .option("--name <name>", "what the console calls it (default: HOST:PID)")
    .action(work);
}
