import { fromBytes } from "@context-lab/core";
import { FIXTURE_MODEL } from "@context-lab/fixture";
import { CODECS } from "@context-lab/wire";
import { openRequest } from "./inspect.ts";
import { keyHeader } from "./providers/remote-call.ts";
import { keyVariable } from "./providers/upstreams.ts";
import { buildReplay } from "./replay.ts";
import type { Runtime } from "./runtime.ts";

function quoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/**
 * A POSIX shell command that sends what a plain replay would, to where the request went. The body goes through the shell's
 * own `printf`, which adds no newline and has no limit on its length. `server` stands in for an address that is not known.
 */
export async function curlCommand(runtime: Runtime, id: string, server: string): Promise<string> {
  const original = await openRequest(runtime, id);
  const { request } = await buildReplay(runtime, original, {});
  const { format, body, exchange } = request;
  const { upstream = FIXTURE_MODEL, url = null, path = CODECS[format].path } = original.exchange ?? {};
  const isOffline = upstream === FIXTURE_MODEL;
  const maker = format === "anthropic-messages" ? "anthropic" : "openai";
  const known = runtime.upstreams.list().find((each) => each.url !== null && each.url === url);
  const named = known?.name ?? (/^[a-z][\w-]*$/i.test(upstream) ? upstream : maker);
  const address = isOffline
    ? `${server}/proxy/${FIXTURE_MODEL}`
    : (url ?? runtime.upstreams.describe(runtime.upstreams.find(maker)).url);
  const key = isOffline ? {} : keyHeader(format, `$${keyVariable(named)}`);
  return [
    `printf '%s' ${quoted(fromBytes(body))} |`,
    [
      `curl -sS -N -g ${quoted(`${address}${path.startsWith("/") ? "" : "/"}${path}`)}`,
      ...Object.entries(exchange?.headers ?? { "content-type": "application/json" }).map(
        ([name, value]) => `-H ${quoted(`${name}: ${value}`)}`,
      ),
      ...Object.entries(key).map(([name, value]) => `-H "${name}: ${value}"`),
      "--data-binary @-",
    ].join(" \\\n  "),
  ].join("\n");
}
