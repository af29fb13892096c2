import { UserError } from "@context-lab/core";
import { isZstd, type SpooledCall } from "@context-lab/store";
import type { RawCall, RawHeaders } from "../calls/call-facts.ts";
import { type Failure, HUNG_UP } from "../proxy/failures.ts";
import { SpooledReply } from "../proxy/spooled-reply.ts";

const ALWAYS_UNPACKED = ["gzip", "x-gzip", "deflate", "br"];
/** What the constructor of a `Response` cannot be given, or checks more strictly than `fetch` does. */
const KEPT_MEMBERS = ["status", "statusText", "ok", "headers", "url", "redirected", "type"] as const;

const UNREAD: Failure = {
  status: "interrupted",
  reason: "The lab was closed before the reply had ended, and nobody was reading it.",
};

/** `fetch` unpacks a body and leaves its `content-encoding` standing. Only newer versions of Node unpack zstd. */
function headersOfBytes(response: Response, start: Uint8Array): RawHeaders {
  const headers = Object.fromEntries(response.headers);
  const { "content-encoding": encoding = "", ...plain } = headers;
  const isUnpacked = (name: string): boolean => ALWAYS_UNPACKED.includes(name) || (name === "zstd" && !isZstd(start));
  return (encoding.toLowerCase().match(/[^\s,]+/g) ?? []).every(isUnpacked) ? plain : headers;
}

function withMembersOf(original: Response, copy: Response): Response {
  for (const name of KEPT_MEMBERS) Object.defineProperty(copy, name, { value: original[name], configurable: true });
  const clone = (): Response => withMembersOf(original, Response.prototype.clone.call(copy));
  return Object.defineProperty(copy, "clone", { value: clone, configurable: true, writable: true });
}

export interface FetchedCall {
  request: Request;
  spooled: SpooledCall;
  /** Holds the credentials that the reply may quote. */
  secrets: Pick<RawCall, "headers" | "path">;
  /** How the call ends if reading its reply throws. */
  failureOf(error: unknown): Failure;
}

/**
 * A reply on its way to both the spool and the caller. The spool takes it as fast as it comes, so it is recorded whole even if the
 * caller never reads it. `Response.clone` would not do, since a caller that cancels one copy does not hang up on the provider.
 */
export class FetchedReply {
  /** For the caller. Its body ends only once the spool has the end. */
  readonly response: Response;
  readonly recorded: Promise<void>;
  private readonly call: FetchedCall;
  private readonly readers: ReadableStreamDefaultReader<Uint8Array>[];
  private stopped: Failure | null = null;
  /** Null while the caller waits for a piece. */
  private unreadSince: number | null = performance.now();

  constructor(call: FetchedCall, original: Response) {
    this.call = call;
    this.readers = original.body?.tee().map((branch) => branch.getReader()) ?? [];
    const [forSpool, forCaller] = this.readers;
    this.recorded = this.record(original, forSpool);
    this.response = forCaller
      ? withMembersOf(original, new Response(this.bodyFrom(forCaller), { headers: original.headers }))
      : original;
  }

  /** Hangs up if the caller has asked for nothing in the last `ms`. */
  async stopIfUnreadFor(ms: number): Promise<void> {
    if (this.unreadSince !== null && performance.now() - this.unreadSince >= ms) await this.stop(UNREAD);
  }

  private async stop(failure: Failure): Promise<void> {
    this.stopped ??= failure;
    await Promise.allSettled(this.readers.map((reader) => reader.cancel()));
    await this.recorded;
  }

  private async record(original: Response, reader?: ReadableStreamDefaultReader<Uint8Array>): Promise<void> {
    const { spooled, secrets, failureOf } = this.call;
    const begin = (start: Uint8Array): SpooledReply =>
      new SpooledReply(spooled, { status: original.status, headers: headersOfBytes(original, start) }, secrets);
    let reply: SpooledReply | undefined;
    let failure: Failure | null = null;
    try {
      for (let read = await reader?.read(); read?.value; read = await reader?.read()) {
        reply ??= begin(read.value);
        reply.add(Buffer.from(read.value));
      }
    } catch (error) {
      failure = failureOf(error);
    }
    (reply ?? begin(new Uint8Array())).end(new Date().toISOString(), this.stopped ?? failure);
  }

  /** Null at the end. */
  private async nextPiece(reader: ReadableStreamDefaultReader<Uint8Array>): Promise<Uint8Array<ArrayBuffer> | null> {
    // With plain `fetch`, an abort also fails a body that has arrived and is not yet read.
    this.call.request.signal.throwIfAborted();
    let read = await reader.read();
    while (read.value?.length === 0) read = await reader.read();
    // A stream of bytes takes the buffer of each piece away from whoever else has it.
    if (read.value) return new Uint8Array(read.value);
    if (this.stopped === UNREAD) throw new UserError("invalid-input", UNREAD.reason);
    await this.recorded;
    return null;
  }

  private bodyFrom(reader: ReadableStreamDefaultReader<Uint8Array>): ReadableStream<Uint8Array> {
    return new ReadableStream({
      type: "bytes",
      pull: async (controller) => {
        this.unreadSince = null;
        const piece = await this.nextPiece(reader).catch(async (error: unknown) => {
          await this.recorded;
          throw error;
        });
        this.unreadSince = performance.now();
        if (this.stopped === HUNG_UP) return;
        if (piece) return controller.enqueue(piece);
        controller.close();
        controller.byobRequest?.respond(0);
      },
      cancel: () => this.stop(HUNG_UP),
    });
  }
}
