import type { ServerResponse } from "node:http";
import { finished } from "node:stream/promises";
import type { Answer } from "./upstream-call.ts";

/**
 * Passes an answer to the client piece by piece, and shows each piece to `copy`. It ends when the upstream's body does.
 * If that breaks, so does the client's connection: a clean end would pass half a reply off as a whole one.
 */
export async function relay(
  { status, statusMessage, headers, body }: Answer,
  response: ServerResponse,
  copy?: (chunk: Buffer) => void,
): Promise<void> {
  response.sendDate = false;
  response.writeHead(status, statusMessage, headers);
  if (headers["content-length"] === undefined) response.flushHeaders();
  body.pipe(response);
  if (copy) body.on("data", copy);
  response.on("close", () => body.destroy());
  try {
    await finished(body);
  } catch (error) {
    // Ending the socket lets out what has been written to it, which destroying it would lose.
    response.socket?.end();
    throw error;
  }
}

/** An error of the proxy's own, in a shape that every provider's SDK can show. */
export function refuse(response: ServerResponse, status: number, code: string, message: string): void {
  if (response.headersSent) return;
  response.writeHead(status, {
    "content-type": "application/json",
    "x-content-type-options": "nosniff",
    connection: "close",
  });
  response.end(JSON.stringify({ type: "error", error: { type: "context_lab_error", code, message } }));
}
