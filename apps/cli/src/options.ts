import { resolve } from "node:path";
import { createRuntime, type Runtime } from "@context-lab/runtime";
import { openStore } from "@context-lab/store";
import { createSandbox } from "@context-lab/workspace";
import envPaths from "env-paths";
import { SANDBOX_WORKER } from "./installation.ts";

/** The options that every command takes. */
export interface SharedOptions {
  data?: string;
  json?: boolean;
}

export function dataFolder({ data }: SharedOptions): string {
  return resolve(data || envPaths("context-lab", { suffix: "" }).data);
}

export async function withRuntime<T>(options: SharedOptions, work: (runtime: Runtime) => Promise<T>): Promise<T> {
  const store = await openStore(dataFolder(options));
  try {
    return await work(createRuntime(store, createSandbox(SANDBOX_WORKER)));
  } finally {
    await store.close();
  }
}
