import { checkAccess } from "@context-lab/server";
import { type AccessOptions, type SharedOptions, storeName, withRuntime } from "../options.ts";
import { limitClosing } from "../outage.ts";
import { print, say } from "../output.ts";
import { announce, listen, untilStopped } from "../running-server.ts";
import { defaultWorkerName, needPostgres, Worker } from "../worker.ts";

export interface ServeOptions extends SharedOptions, AccessOptions {
  port: number;
  open: boolean;
  host?: string;
  token?: string;
  workers?: number;
}

async function openBrowser(url: string): Promise<void> {
  const failed = (): void => say("No browser could be started. Open the address above in one.");
  const { default: open } = await import("open");
  await open(url).then((child) => child.on("error", failed), failed);
}

export async function serve(options: ServeOptions): Promise<void> {
  const { host, token, databaseUrl, workers: count = 1 } = options;
  checkAccess({ host, token });
  if (count === 0 && !databaseUrl) throw needPostgres();
  await withRuntime(options, async (runtime) => {
    const stopped = untilStopped();
    const server = await listen(runtime, options.port, { host, token });
    const names = Array.from(
      { length: databaseUrl ? count : 0 },
      (_, at) => `${defaultWorkerName()}${count > 1 ? `/${at + 1}` : ""}`,
    );
    const workers = await Promise.all(names.map((name) => new Worker(runtime, name).start()));
    const data = storeName(options);
    const withdraw = await announce(options, server.url);
    print(options, { url: server.url, data }, [
      `Context Lab is at ${server.url}${token ? ", and asks for the token" : ""}`,
      `Its data is in ${data}. Press Ctrl+C to stop.`,
    ]);
    if (options.open) await openBrowser(server.url);
    await stopped;
    await withdraw();
    await Promise.all(workers.map((worker) => worker.drain()));
    limitClosing(runtime.store);
    await Promise.all(workers.map((worker) => worker.leave()));
    await server.close();
  });
  // A turn that is still running ends here, and the next process to open the store marks it interrupted.
  process.exit(0);
}
