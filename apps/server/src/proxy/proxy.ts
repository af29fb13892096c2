import type { IncomingMessage, ServerResponse } from "node:http";
import { excerpt, splitQuery, UserError } from "@context-lab/core";
import { isLocalPort } from "@context-lab/runtime";
import { endpointOf } from "@context-lab/wire";
import { type HeaderReader, isSignedIn, unauthorized, withoutToken } from "../access.ts";
import { STATUS } from "../errors.ts";
import { refuseForeign } from "../guards.ts";
import type { ServerParts } from "../handlers.ts";
import { askFixture } from "./fixture-upstream.ts";
import { record } from "./record.ts";
import { type Passage, refuse, refuseUnreached, relay } from "./relay.ts";
import { callUpstream } from "./upstream-call.ts";

const ROUTE = /^\/proxy\/([^/?]*)(.*)$/s;
const MOST_NOTICES = 100;

type ProxyParts = Pick<ServerParts, "runtime" | "report" | "tell" | "access">;

/** The recording proxy. It works on Node's own requests, since a `Response` would unpack bodies and rewrite headers. */
export class RecordingProxy {
  private readonly parts: ProxyParts;
  private readonly busy = new Set<Promise<void>>();
  private readonly unrecorded = new Set<string>();

  constructor(parts: ProxyParts) {
    this.parts = parts;
  }

  /** False for a request that is not the proxy's. */
  handle(request: IncomingMessage, response: ServerResponse): boolean {
    const [, name, path = ""] = ROUTE.exec(request.url ?? "") ?? [];
    if (name === undefined) return false;
    const done = this.pass(request, response, name, path)
      .catch((error: unknown) => {
        if (error instanceof UserError) return refuse(response, STATUS[error.code], error.code, error.message);
        this.parts.report(error);
        refuse(response, 500, "internal", "Context Lab hit a bug. The server's terminal has the details.");
      })
      .finally(() => this.busy.delete(done));
    this.busy.add(done);
    return true;
  }

  /** Resolves when every call in flight has ended and is on record. */
  async idle(): Promise<void> {
    await Promise.all(this.busy);
  }

  private async pass(request: IncomingMessage, response: ServerResponse, name: string, rest: string): Promise<void> {
    const { access = {} } = this.parts;
    const header: HeaderReader = (each) => request.headersDistinct[each]?.[0];
    refuseForeign(header, false, access);
    if (!isSignedIn(header, access)) throw unauthorized();
    // These are the headers that are forwarded.
    for (const [each, values = []] of Object.entries(request.headersDistinct)) {
      const kept = withoutToken(each, values, access);
      if (kept.length > 0) request.headersDistinct[each] = kept;
      else for (const headers of [request.headersDistinct, request.headers]) delete headers[each];
    }
    // What an upstream sends must never run as a page of this origin.
    if (request.headers["sec-fetch-mode"] === "navigate")
      throw new UserError("forbidden", "This address is a base URL for a program, not a page.");
    if (/websocket/i.test(request.headers.upgrade ?? ""))
      return refuse(
        response,
        426,
        "no-websocket",
        "Context Lab records HTTP, not WebSockets. Send the call over HTTP.",
      );
    const upstream = this.parts.runtime.upstreams.find(name);
    if (upstream.url && isLocalPort(upstream.url, request.socket.localPort))
      throw new UserError(
        "invalid-input",
        `The upstream ${name} is this server itself, so a call would go round in a circle. Give it the provider's address.`,
      );
    // Anthropic's SDK adds /v1 to ANTHROPIC_BASE_URL. The AI SDK reads the same variable, and does not.
    const path =
      name === "anthropic" && upstream.url?.pathname === "/" && splitQuery(rest)[0] === "/messages"
        ? `/v1${rest}`
        : rest;
    const leaving = new AbortController();
    response.on("close", () => response.writableFinished || leaving.abort());
    const passage = { request, response, upstream, path, left: leaving.signal };
    const endpoint = endpointOf(request.method ?? "", path);
    return endpoint ? record(this.parts, passage, endpoint) : this.passUnrecorded(passage);
  }

  private async passUnrecorded(passage: Passage): Promise<void> {
    const { request, upstream, path, left } = passage;
    const call = `POST ${excerpt(splitQuery(path)[0], 120)}`;
    if (request.method === "POST" && !this.unrecorded.has(call) && this.unrecorded.size < MOST_NOTICES) {
      this.unrecorded.add(call);
      this.parts.tell?.(`${call} is passed on but not recorded: it is in none of the three formats.`);
    }
    try {
      const end = await relay(
        upstream.url
          ? await callUpstream(upstream.url, path, request, null, left)
          : askFixture(request.method ?? "", path),
        passage,
      );
      end();
    } catch (error) {
      if (!left.aborted) refuseUnreached(passage, error);
    }
  }
}
