import { ErrorReply, plural, ROUTES, UpstreamInfo, UserError } from "@context-lab/core";
import { endsInVersion, parseAddress, type Runtime } from "@context-lab/runtime";
import type { RunningServer } from "@context-lab/server";
import { runInTerminal } from "../child-process.ts";
import { dataFolder, type SharedOptions, withRuntime } from "../options.ts";
import { say } from "../output.ts";
import { DEFAULT_PORT, findServer, listen, untilStopped } from "../running-server.ts";

export interface CaptureOptions extends SharedOptions {
  port?: number;
  fixture?: boolean;
  keep?: boolean;
}

/** The variables in which SDKs look for each provider, and whether they expect `/v1` in them. */
const PROVIDERS = [
  { name: "anthropic", variables: ["ANTHROPIC_BASE_URL"], versioned: false, key: "ANTHROPIC_API_KEY" },
  { name: "openai", variables: ["OPENAI_BASE_URL", "OPENAI_API_BASE"], versioned: true, key: "OPENAI_API_KEY" },
];
const LISTED = 5;

type Route = (typeof PROVIDERS)[number] & { own: URL | null };

/** Each provider, with the address that the user has already set for it. */
function routesOf({ fixture }: CaptureOptions): Route[] {
  return PROVIDERS.map((provider) => {
    const variable = fixture ? undefined : provider.variables.find((name) => process.env[name]?.trim());
    const own = variable === undefined ? null : parseAddress(process.env[variable] ?? "", variable);
    return { ...provider, own, versioned: own ? endsInVersion(own) : provider.versioned };
  });
}

async function addUpstream(server: string, url: URL): Promise<string> {
  const response = await fetch(server + ROUTES.addUpstream.path, { method: "POST", body: JSON.stringify({ url }) });
  const reply = await response.json();
  if (response.ok) return UpstreamInfo.parse(reply).name;
  throw new UserError(
    "invalid-input",
    `The server at ${server} took no upstream: ${ErrorReply.parse(reply).error.message}`,
  );
}

/** A server that was already running keeps its own upstreams, so the user's addresses get new names there. */
async function variablesFor(
  routes: readonly Route[],
  server: string,
  isReused: boolean,
  { fixture }: CaptureOptions,
): Promise<Record<string, string>> {
  const variables: Record<string, string> = {};
  for (const { name, own, versioned, key, variables: names } of routes) {
    if (own?.origin === server) continue;
    const upstream = fixture ? "fixture" : own && isReused ? await addUpstream(server, own) : name;
    for (const variable of names) variables[variable] = `${server}/proxy/${upstream}${versioned ? "/v1" : ""}`;
    // SDKs refuse to start without a key, though the fixture reads none.
    if (fixture && !process.env[key]) variables[key] = "fixture";
  }
  return variables;
}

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
  const routes = routesOf(options);
  const running = await findServer(dataFolder(options), options.port);
  const upstream = routes.flatMap(({ name, own }) => (own ? [`${name}=${own}`] : []));
  const code = await withRuntime({ ...options, upstream }, async (runtime) => {
    const started = running === null ? await listenAnywhere(runtime, options.port) : null;
    const server = started?.url ?? running ?? "";
    try {
      const variables = await variablesFor(routes, server, started === null, options);
      const { cursor } = await runtime.store.changesSince(null);
      say(`Context Lab is recording at ${server}`);
      const exit = await runInTerminal(command, variables);
      const captured = await sayWhatWasCaptured(runtime, cursor, server);
      if (started && options.keep) {
        say("The console stays up. Press Ctrl+C to stop.");
        await untilStopped();
      } else if (started && captured > 0) {
        const flags = [
          ...(options.data ? [`--data ${JSON.stringify(options.data)}`] : []),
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
