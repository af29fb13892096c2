import { LIMITS } from "@context-lab/core";
import { requestTooLarge } from "../proxy/failures.ts";

/** The bytes that `fetch` would send. Unlike `arrayBuffer`, it stops at an abort and at the limit. */
export async function readRequestBody(request: Request): Promise<Buffer<ArrayBuffer>> {
  request.signal.throwIfAborted();
  const chunks: Uint8Array[] = [];
  let size = 0;
  const collector = new WritableStream<Uint8Array | string>({
    write(chunk) {
      // A stream may use its buffer again, and Node's `fetch` takes strings from one too.
      const bytes = Buffer.from(chunk);
      size += bytes.length;
      if (size > LIMITS.captureBytes) throw requestTooLarge();
      chunks.push(bytes);
    },
  });
  const { body, signal } = request;
  await body?.pipeTo(collector, { signal, preventCancel: true }).catch((error: unknown) => {
    // A source that has stalled may never answer its cancellation, so that is not waited for.
    body.cancel(error).catch(() => undefined);
    throw error;
  });
  return Buffer.concat(chunks);
}
