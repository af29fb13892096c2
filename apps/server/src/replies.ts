import { fromBytes, type RequestSummary } from "@context-lab/core";
import { isEventStream } from "@context-lab/wire";
import type { Context } from "hono";

function mediaTypeOf(body: Uint8Array): string {
  const start = fromBytes(body.subarray(0, 64));
  if (isEventStream(start)) return "text/event-stream";
  return /^\s*[[{]/.test(start) ? "application/json" : "application/octet-stream";
}

export function exactBytes(
  context: Context,
  { summary, body }: { summary: RequestSummary; body: Uint8Array },
): Response {
  return context.body(new Uint8Array(body), 200, {
    "content-type": mediaTypeOf(body),
    "x-context-lab-fidelity": summary.fidelity,
  });
}

/** A user's file is only ever a download, so that no browser takes it for a page of this origin. */
export function attachment(context: Context, bytes: Uint8Array, type: string, name: string): Response {
  const encoded = encodeURIComponent(name).replace(/['()*]/g, (char) => `%${char.charCodeAt(0).toString(16)}`);
  return context.body(new Uint8Array(bytes), 200, {
    "content-type": type,
    "content-disposition": `attachment; filename*=UTF-8''${encoded}`,
  });
}
