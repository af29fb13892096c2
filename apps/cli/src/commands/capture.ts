import { plural } from "@context-lab/core";
import type { Runtime } from "@context-lab/runtime";
import type { RunningServer } from "@context-lab/server";
import { fixtureVariables, proxyVariables } from "../base-urls.ts";
import { runInTerminal } from "../child-process.ts";
import { type SharedOptions, withRuntime } from "../options.ts";
import { say } from "../output.ts";
import { DEFAULT_PORT, findServer, listen, noticeForChildren, untilStopped } from "../running-server.ts";

export interface CaptureOptions extends SharedOptions {
  port?: number;
  fixture?: boolean;
  keep?: boolean;
}

const LISTED = 5;

async function listenAnywhere(runtime: Runtime, port: number | undefined): Promise<RunningServer> {
  return port === undefined ? listen(runtime, DEFAULT_PORT).catch(() => listen(runtime, 0)) : listen(runtime, port);
}

async function sayWhatWasCaptured({ store, stitcher }: Runtime, since: number, server: string): Promise<number> {
  await stitcher.catchUp();
  const { conversations: changed } = await store.changesSince(since);
  const found = await Promise.all(changed.map((id) => store.getConversation(id).catch(() => null)));
  const captured = found.flatMap((conversation) => (conversation?.origin === "capture" ? [conversation] : []));
  if (captured.length === 0)
    say("No call was captured. The program must take its base URL from ANTHROPIC_BASE_URL or OPENAI_BASE_URL.");
  for (const { id, title, turns } of captured.slice(0, LISTED))
    say(`Captured “${title}” (${plural(turns, "turn")}): ${server}/c/${id}`);
  if (captured.length > LISTED) say(`And ${captured.length - LISTED} more: ${server}`);
  return captured.length;
}

export async function capture(command: string[], options: CaptureOptions): Promise<void> {
  const running = await findServer(options, options.port);
  const code = await withRuntime(options, async (runtime) => {
    const started = running === null ? await listenAnywhere(runtime, options.port) : null;
    const server = started?.url ?? running ?? "";
    try {
      const variables = {
        ...(options.fixture ? fixtureVariables(server) : await proxyVariables(server, started && runtime.upstreams)),
        ...(started && noticeForChildren(options, server)),
      };
      const { cursor } = await runtime.store.changesSince(null);
      say(`Context Lab is recording at ${server}`);
      const { code: exit, ran } = await runInTerminal(command, variables);
      if (!ran) return exit;
      const captured = await sayWhatWasCaptured(runtime, cursor, server);
      if (started && options.keep) {
        const stopped = untilStopped();
        say("The console stays up. Press Ctrl+C to stop.");
        await stopped;
      } else if (started && captured > 0) {
        const flags = [
          ...(options.data ? [`--data ${JSON.stringify(options.data)}`] : []),
          ...(options.databaseUrl ? ["--database-url URL"] : []),
          ...(server.endsWith(`:${DEFAULT_PORT}`) ? [] : [`--port ${new URL(server).port}`]),
        ];
        say(`The server ends with the program. To look, run: ${["context-lab", ...flags].join(" ")}`);
      }
      return exit;
    } finally {
      await started?.close();
    }
  });
  process.exit(code);
}
