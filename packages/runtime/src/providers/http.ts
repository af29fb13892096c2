import http, { type ClientRequest, type IncomingMessage, type OutgoingHttpHeaders } from "node:http";
import https from "node:https";
import { messageOf, splitQuery, systemCode } from "@context-lab/core";

/** An idle connection is given up before most servers would close it, so that no call is sent into one that is closing. */
const POOL = { keepAlive: true, timeout: 4_000 };
const AGENTS = { http: new http.Agent(POOL), https: new https.Agent(POOL) };

export interface Outgoing {
  method: string;
  /** What follows the upstream's own path, with its query. It is sent as it is written. */
  path: string;
  headers: OutgoingHttpHeaders;
  signal: AbortSignal;
}

/** Unlike `fetch`, this leaves bodies compressed, follows no redirect and adds no header. The caller sends the body. */
export function openCall(
  url: URL,
  { path, ...options }: Outgoing,
): { call: ClientRequest; answered: Promise<IncomingMessage> } {
  const [rest, query] = splitQuery(path);
  const search = url.search ? url.search + (query && `&${query}`) : path.slice(rest.length);
  const whole = (url.pathname.replace(/\/+$/, "") + rest || "/") + search;
  const call =
    url.protocol === "https:"
      ? https.request(url, { ...options, path: whole, agent: AGENTS.https })
      : http.request(url, { ...options, path: whole, agent: AGENTS.http });
  const answered = new Promise<IncomingMessage>((resolve, reject) => {
    call.on("error", reject);
    // Node reports an upgrade that nobody asked for only by closing.
    call.on("close", () => reject(new Error("it closed the connection without a response")));
    call.on("response", (response) => {
      if ((response.statusCode ?? 0) >= 200) resolve(response);
      else call.destroy(new Error(`it answered with status ${response.statusCode}`));
    });
  });
  return { call, answered };
}

/** A connection that was tried on several addresses fails with a code and no message. */
export function causeOf(error: unknown): string {
  return messageOf(error) || systemCode(error);
}
