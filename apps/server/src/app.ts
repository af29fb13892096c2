import { excerpt, UserError } from "@context-lab/core";
import { serveStatic } from "@hono/node-server/serve-static";
import { OpenAPIHono } from "@hono/zod-openapi";
import type { Context, MiddlewareHandler } from "hono";
import { errorReply } from "./errors.ts";
import { protectiveHeaders, sameOriginOnly } from "./guards.ts";
import { createHandlers, type ServerParts } from "./handlers.ts";
import { bindRoutes } from "./routing.ts";
import { signIn } from "./sign-in.ts";

function noRoute({ req }: Context): never {
  throw new UserError(
    "not-found",
    `There is no route ${req.method} ${excerpt(req.path, 200)}. /api/openapi.json lists them.`,
  );
}

/** Built assets have their hash in their name. Nothing else may be kept, least of all a conversation. */
const cachePolicy: MiddlewareHandler = async (context, next) => {
  await next();
  const lasting = context.res.ok && context.req.path.startsWith("/assets/");
  context.header("cache-control", lasting ? "max-age=31536000, immutable" : "no-store");
};

export function createApp(parts: ServerParts): OpenAPIHono {
  const app = new OpenAPIHono();
  const { access = {} } = parts;
  app.use(protectiveHeaders, cachePolicy, sameOriginOnly(access), signIn(access));
  app.onError((error, context) => errorReply(error, context, parts.report));

  // A script that has had its answer through the proxy expects to find the call here at once.
  app.on(["GET", "POST", "DELETE"], ["/api/conversations/*", "/api/requests/*"], async (_, next) => {
    await parts.runtime.stitcher.catchUp().catch(parts.report);
    await next();
  });
  bindRoutes(app, createHandlers(parts));
  app.doc31("/api/openapi.json", { openapi: "3.1.0", info: { title: "Context Lab", version: parts.version } });
  app.all("/api/*", noRoute);

  app.get("/assets/*", serveStatic({ root: parts.consoleFolder }), noRoute);
  app.get("*", serveStatic({ root: parts.consoleFolder, path: "index.html" }));
  app.all("*", noRoute);
  return app;
}
