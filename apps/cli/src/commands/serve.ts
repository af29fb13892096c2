import { once } from "node:events";
import { UserError } from "@context-lab/core";
import { startServer } from "@context-lab/server";
import { CONSOLE_FOLDER, LABS_FOLDER, VERSION } from "../installation.ts";
import { type AccessOptions, dataFolder, type SharedOptions, withRuntime } from "../options.ts";
import { print, say } from "../output.ts";

export interface ServeOptions extends SharedOptions, AccessOptions {
  port: number;
  open: boolean;
}

function report(error: unknown): void {
  say(error instanceof Error && !(error instanceof UserError) ? String(error.stack) : String(error));
}

async function openBrowser(url: string): Promise<void> {
  const failed = (): void => say("No browser could be started. Open the address above in one.");
  const { default: open } = await import("open");
  await open(url).then((child) => child.on("error", failed), failed);
}

export async function serve(options: ServeOptions): Promise<void> {
  await withRuntime(options, async (runtime) => {
    const parts = { runtime, version: VERSION, labsFolder: LABS_FOLDER, consoleFolder: CONSOLE_FOLDER, report };
    const stopped = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
    const server = await startServer(parts, options.port);
    const data = dataFolder(options);
    print(options, { url: server.url, data }, [
      `Context Lab is at ${server.url}`,
      `Its data is in ${data}. Press Ctrl+C to stop.`,
    ]);
    if (options.open) await openBrowser(server.url);
    await stopped;
    await server.close();
  });
  // A turn that is still running ends here, and the next process to open the store marks it interrupted.
  process.exit(0);
}
