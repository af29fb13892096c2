import {
  byteSize,
  ErrorReply,
  LIMITS,
  messageOf,
  parseInput,
  ROUTES,
  type RouteBody,
  type RouteName,
  type RouteQuery,
  type RouteReply,
  type RouteSpec,
  UserError,
} from "@context-lab/core";
import type { OpenAPIHono, RouteConfig } from "@hono/zod-openapi";
import type { Context } from "hono";
import { bodyLimit } from "hono/body-limit";
import { z } from "zod";

export interface RouteCall<N extends RouteName> {
  id: string;
  query: RouteQuery<N>;
  body: RouteBody<N>;
  context: Context;
}

type Reply<N extends RouteName> = RouteReply<N> | Response;
export type Handlers = { [N in RouteName]: (call: RouteCall<N>) => Reply<N> | Promise<Reply<N>> };

function contentOf(shape: z.ZodType | string): Record<string, { schema: z.ZodType }> {
  return typeof shape === "string" ? { [shape]: { schema: z.string() } } : { "application/json": { schema: shape } };
}

function describe(name: RouteName, { method, path, summary, query, body, reply }: RouteSpec): RouteConfig {
  return {
    operationId: name,
    method,
    path: path.replace(":id", "{id}"),
    summary,
    request: {
      ...(path.includes(":id") && { params: z.object({ id: z.string() }) }),
      ...(query && { query }),
      ...(body && { body: { content: contentOf(body) } }),
    },
    responses: {
      "2XX": { description: "Done", content: contentOf(reply) },
      default: { description: "The message says what to do", content: contentOf(ErrorReply) },
    },
  };
}

/** A body is read as JSON whatever its Content-Type, since `curl -d` labels it a form. An empty one is `{}`. */
async function readBody(context: Context, shape: RouteSpec["body"]): Promise<unknown> {
  if (shape === undefined) return undefined;
  const bytes = new Uint8Array(await context.req.arrayBuffer());
  if (typeof shape === "string") return bytes;
  let value: unknown;
  try {
    value = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes).trim() || "{}");
  } catch (error) {
    throw new UserError("invalid-json", `The request body is not valid JSON: ${messageOf(error)}.`);
  }
  return parseInput(shape, value, "The request body");
}

function bind<N extends RouteName>(app: OpenAPIHono, name: N, handlers: Handlers): void {
  const spec: RouteSpec = ROUTES[name];
  const maxSize = typeof spec.body === "string" ? LIMITS.importBytes : LIMITS.apiBodyBytes;
  const onError = (): never => {
    throw new UserError("too-large", `The request body is larger than this route's limit of ${byteSize(maxSize)}.`);
  };
  app.openAPIRegistry.registerPath(describe(name, spec));
  app.on(spec.method, spec.path, bodyLimit({ maxSize, onError }), async (context) => {
    const query = spec.query && parseInput(spec.query, context.req.query(), "The query");
    const body = await readBody(context, spec.body);
    // Both were just checked against this route's own schemas.
    const call = { id: context.req.param("id") ?? "", query, body, context } as RouteCall<N>;
    const reply: unknown = await handlers[name](call);
    return reply instanceof Response ? reply : context.json(reply);
  });
}

export function bindRoutes(app: OpenAPIHono, handlers: Handlers): void {
  for (const name of Object.keys(ROUTES) as RouteName[]) bind(app, name, handlers);
}
