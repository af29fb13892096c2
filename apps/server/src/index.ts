import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf, systemCode, UserError } from "@context-lab/core";
import { recover } from "@context-lab/runtime";
import { getRequestListener } from "@hono/node-server";
import { createApp } from "./app.ts";
import type { ServerParts } from "./handlers.ts";
import { RecordingProxy } from "./proxy/proxy.ts";

const HOST = "127.0.0.1";
/** How often the server looks for turns and calls whose process has gone. */
const RECOVERY_MS = 1_000;
/** Longer than clients keep an idle connection, so that it is never closed under an agent's next call. */
const KEEP_ALIVE_MS = 120_000;

export interface RunningServer {
  url: string;
  close(): Promise<void>;
}

function listenError(error: unknown, port: number): UserError {
  const inUse = systemCode(error) === "EADDRINUSE";
  const cause = inUse
    ? `is already in use, perhaps by a Context Lab at http://${HOST}:${port}`
    : `cannot be used (${messageOf(error)})`;
  return new UserError("invalid-input", `Port ${port} ${cause}. Choose another with --port.`);
}

export async function startServer(parts: ServerParts, port: number): Promise<RunningServer> {
  await recover(parts.runtime);
  const { runtime, report } = parts;
  const proxy = new RecordingProxy(parts);
  const listener = getRequestListener(createApp(parts).fetch);
  const server = createServer(
    { keepAliveTimeout: KEEP_ALIVE_MS },
    (request, response) => proxy.handle(request, response) || listener(request, response),
  );
  await once(server.listen(port, HOST), "listening").catch((error: unknown) => {
    throw listenError(error, port);
  });
  const tidy = (): Promise<void> =>
    recover(runtime)
      .then(() => runtime.stitcher.catchUp())
      .catch(report);
  let tidied = tidy();
  const recovery = setInterval(() => {
    tidied = tidy();
  }, RECOVERY_MS);
  return {
    url: `http://${HOST}:${(server.address() as AddressInfo).port}`,
    async close() {
      clearInterval(recovery);
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await Promise.all([closed, proxy.idle(), tidied]);
    },
  };
}
