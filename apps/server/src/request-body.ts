import {
  byteSize,
  JsonGauge,
  LIMITS,
  messageOf,
  parseInput,
  type RouteSpec,
  readUpTo,
  UserError,
} from "@context-lab/core";

/** Hono's `bodyLimit` rebuilds a request that states no length, which fails on the Node adapter's own requests. */
async function readBytes(request: Request, limit: number): Promise<Uint8Array> {
  const announced = Number(request.headers.get("content-length"));
  const bytes = announced > limit ? null : await readUpTo(request.body, limit);
  if (bytes) return bytes;
  throw new UserError("too-large", `The request body is larger than this route's limit of ${byteSize(limit)}.`);
}

function jsonOf(bytes: Uint8Array): unknown {
  let excess: string | null;
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes).trim() || "{}";
    excess = new JsonGauge(LIMITS.apiValues).excessOf(text);
    if (excess === null) return JSON.parse(text);
  } catch (error) {
    throw new UserError("invalid-json", `The request body is not valid JSON: ${messageOf(error)}.`);
  }
  throw new UserError("too-large", `The request body ${excess}.`);
}

/** A body is read as JSON whatever its Content-Type, since `curl -d` labels it a form. An empty one is `{}`. */
export async function readBody(request: Request, shape: RouteSpec["body"]): Promise<unknown> {
  // Raw bytes are left for their handler to stream.
  if (shape === undefined || typeof shape === "string") return undefined;
  const bytes = await readBytes(request, LIMITS.apiBodyBytes);
  return parseInput(shape, jsonOf(bytes), "The request body");
}
