import type { z } from "zod";
import { CONVERSATION_ROUTES } from "./routes/conversations.ts";
import { DIAGNOSIS_ROUTES } from "./routes/diagnosis.ts";
import { EXPERIMENT_ROUTES } from "./routes/experiments.ts";
import { REQUEST_ROUTES } from "./routes/requests.ts";
import { SERVER_ROUTES } from "./routes/server.ts";
import { SHARING_ROUTES } from "./routes/sharing.ts";
import type { RouteSpec } from "./routes/spec.ts";
import { WORKSPACE_ROUTES } from "./routes/workspace.ts";

export type { RouteSpec };

/** Every route. The server's handlers, its OpenAPI document and the console's client are all typed from this. */
export const ROUTES = {
  ...SERVER_ROUTES,
  ...CONVERSATION_ROUTES,
  ...WORKSPACE_ROUTES,
  ...REQUEST_ROUTES,
  ...DIAGNOSIS_ROUTES,
  ...SHARING_ROUTES,
  ...EXPERIMENT_ROUTES,
};

export type RouteName = keyof typeof ROUTES;
type Shape<N extends RouteName, K extends keyof RouteSpec> =
  (typeof ROUTES)[N] extends Record<K, infer S> ? (S extends z.ZodType ? z.output<S> : Uint8Array) : undefined;
export type RouteQuery<N extends RouteName> = Shape<N, "query">;
export type RouteBody<N extends RouteName> = Shape<N, "body">;
export type RouteReply<N extends RouteName> = Shape<N, "reply">;
