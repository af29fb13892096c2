import { type AccessOptions, dataFolder, type SharedOptions, withRuntime } from "../options.ts";
import { print, say } from "../output.ts";
import { announce, listen, untilStopped } from "../running-server.ts";

export interface ServeOptions extends SharedOptions, AccessOptions {
  port: number;
  open: boolean;
}

async function openBrowser(url: string): Promise<void> {
  const failed = (): void => say("No browser could be started. Open the address above in one.");
  const { default: open } = await import("open");
  await open(url).then((child) => child.on("error", failed), failed);
}

export async function serve(options: ServeOptions): Promise<void> {
  await withRuntime(options, async (runtime) => {
    const stopped = untilStopped();
    const server = await listen(runtime, options.port);
    const data = dataFolder(options);
    const withdraw = await announce(data, server.url);
    print(options, { url: server.url, data }, [
      `Context Lab is at ${server.url}`,
      `Its data is in ${data}. Press Ctrl+C to stop.`,
    ]);
    if (options.open) await openBrowser(server.url);
    await stopped;
    await withdraw();
    await server.close();
  });
  // A turn that is still running ends here, and the next process to open the store marks it interrupted.
  process.exit(0);
}
