import type { IncomingMessage, ServerResponse } from "node:http";
import { setImmediate as breathe } from "node:timers/promises";
import { byteSize, excerpt, LIMITS, safeHeaders, splitQuery, UserError } from "@context-lab/core";
import { callFacts, type RawCall, storableResponse } from "@context-lab/ingest";
import { addressOf, causeOf, type Upstream } from "@context-lab/runtime";
import type { CallEnding } from "@context-lab/store";
import { type Endpoint, endpointOf } from "@context-lab/wire";
import { STATUS } from "../errors.ts";
import { refuseForeign } from "../guards.ts";
import type { ServerParts } from "../handlers.ts";
import { askFixture, callFixture } from "./fixture-upstream.ts";
import { refuse, relay } from "./relay.ts";
import { type Answer, callUpstream } from "./upstream-call.ts";

const ROUTE = /^\/proxy\/([^/?]*)(.*)$/s;
/** A call that takes longer than this shows in the console while it is still in flight. */
const SHOW_AFTER_MS = 100;
const MOST_NOTICES = 100;

type ProxyParts = Pick<ServerParts, "runtime" | "report" | "tell">;

interface Passage {
  request: IncomingMessage;
  response: ServerResponse;
  upstream: Upstream;
  path: string;
  /** Fires when the client has gone. */
  left: AbortSignal;
}

/** Null when the client left before it had sent everything. */
function readBody(request: IncomingMessage): Promise<Buffer | null> {
  const tooLarge = (): UserError =>
    new UserError(
      "too-large",
      `The request is larger than the ${byteSize(LIMITS.captureBytes)} that Context Lab records.`,
    );
  if (Number(request.headers["content-length"]) > LIMITS.captureBytes) return Promise.reject(tooLarge());
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size > LIMITS.captureBytes) reject(tooLarge());
      else chunks.push(chunk);
    });
    request.on("end", () => resolve(Buffer.concat(chunks))).on("close", () => resolve(null));
  });
}

function unreachable({ name, url }: Upstream, error: unknown): string {
  return `The upstream ${name}${url ? ` (${addressOf(url)})` : ""} could not be reached: ${causeOf(error)}.`;
}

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
    refuseForeign((header) => request.headersDistinct[header]?.[0], false);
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
    // Anthropic's SDK adds /v1 to ANTHROPIC_BASE_URL. The AI SDK reads the same variable, and does not.
    const path =
      name === "anthropic" && upstream.url?.pathname === "/" && splitQuery(rest)[0] === "/messages"
        ? `/v1${rest}`
        : rest;
    const leaving = new AbortController();
    response.on("close", () => response.writableFinished || leaving.abort());
    const passage = { request, response, upstream, path, left: leaving.signal };
    const endpoint = endpointOf(request.method ?? "", path);
    return endpoint ? this.record(passage, endpoint) : this.passUnrecorded(passage);
  }

  private async passUnrecorded({ request, response, upstream, path, left }: Passage): Promise<void> {
    const call = `POST ${excerpt(splitQuery(path)[0], 120)}`;
    if (request.method === "POST" && !this.unrecorded.has(call) && this.unrecorded.size < MOST_NOTICES) {
      this.unrecorded.add(call);
      this.parts.tell?.(`${call} is passed on but not recorded: it is in none of the three formats.`);
    }
    try {
      await relay(
        upstream.url
          ? await callUpstream(upstream.url, path, request, null, left)
          : askFixture(request.method ?? "", path),
        response,
      );
    } catch (error) {
      if (!left.aborted) refuse(response, 502, "upstream-unreachable", unreachable(upstream, error));
    }
  }

  /** Save, forward, save how it ended. Nothing looks inside the body until the client has its answer, or is kept waiting. */
  private async record(passage: Passage, endpoint: Endpoint): Promise<void> {
    const { store, clock, stitcher } = this.parts.runtime;
    const { request, upstream, path } = passage;
    const body = await readBody(request);
    if (!body) return;
    const call: RawCall = {
      at: clock.now().toISOString(),
      upstream: upstream.name,
      url: upstream.url && addressOf(upstream.url),
      path,
      headers: request.headers,
    };
    const id = await store.inbox.save(callFacts(call, endpoint), body);

    const stitch = (): Promise<void> => stitcher.catchUp().catch(this.parts.report);
    const showing = setTimeout(stitch, SHOW_AFTER_MS);
    const ending = await this.forward(passage, endpoint, id, body);
    clearTimeout(showing);
    await store.inbox.end(id, { ...ending, at: clock.now().toISOString() }).catch(this.parts.report);
    await breathe();
    await stitch();
  }

  private async forward(
    { request, response, upstream, path, left }: Passage,
    endpoint: Endpoint,
    id: string,
    body: Buffer,
  ): Promise<Omit<CallEnding, "at">> {
    const { runtime } = this.parts;
    const hungUp = { status: "interrupted", reason: "The client hung up before the reply had ended." } as const;
    let answer: Answer;
    try {
      left.throwIfAborted();
      answer = await (upstream.url
        ? callUpstream(upstream.url, path, request, body, left)
        : callFixture(runtime, endpoint, request, body));
    } catch (error) {
      if (left.aborted) return { response: null, broken: hungUp };
      const reason = unreachable(upstream, error);
      refuse(response, 502, "upstream-unreachable", reason);
      return { response: null, broken: { status: "failed", reason } };
    }

    const chunks: Buffer[] = [];
    let size = 0;
    let broken: CallEnding["broken"] = null;
    const arrival = runtime.arrivals.begin(id, endpoint.format, safeHeaders(answer.headers));
    try {
      await relay(answer, response, (chunk) => {
        size += chunk.length;
        if (size <= LIMITS.captureBytes) chunks.push(chunk);
        arrival.add(chunk);
      });
      if (size > LIMITS.captureBytes)
        broken = {
          status: "failed",
          reason: `The reply was passed on, but only its first ${byteSize(LIMITS.captureBytes)} are kept.`,
        };
    } catch (error) {
      broken = left.aborted
        ? hungUp
        : { status: "failed", reason: `The upstream broke off its reply: ${causeOf(error)}.` };
    } finally {
      arrival.end();
    }
    const secrets = {
      headers: request.headers,
      path: `${path}${upstream.url?.search.replace("?", path.includes("?") ? "&" : "?") ?? ""}`,
    };
    return { response: storableResponse({ ...answer, body: Buffer.concat(chunks) }, secrets), broken };
  }
}
