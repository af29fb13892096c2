import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf, systemCode, UserError } from "@context-lab/core";
import { recover } from "@context-lab/runtime";
import { getRequestListener } from "@hono/node-server";
import { createApp } from "./app.ts";
import type { ServerParts } from "./handlers.ts";

const HOST = "127.0.0.1";
/** How often the server looks for turns whose process has gone. */
const RECOVERY_MS = 1_000;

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
  const server = createServer(getRequestListener(createApp(parts).fetch));
  await once(server.listen(port, HOST), "listening").catch((error: unknown) => {
    throw listenError(error, port);
  });
  const recovery = setInterval(() => recover(parts.runtime).catch(parts.report), RECOVERY_MS);
  return {
    url: `http://${HOST}:${(server.address() as AddressInfo).port}`,
    async close() {
      clearInterval(recovery);
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}
