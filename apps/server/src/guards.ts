import { UserError } from "@context-lab/core";
import type { MiddlewareHandler } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { type Access, type HeaderReader, isLoopback } from "./access.ts";

/**
 * Only this machine's own pages may talk to the server. `Host` stops a foreign name that was pointed at 127.0.0.1;
 * `Origin` and `Sec-Fetch-Site` stop a foreign page, one on another local port included. A link to a page still opens.
 */
export function refuseForeign(header: HeaderReader, opensPages: boolean, { token }: Access): void {
  const host = header("host") ?? "";
  // Under a token the server may have any name, and a name that was pointed at it gains nothing without the token.
  if (token === undefined && !isLoopback(host))
    throw new UserError("forbidden", "The Host header names another machine. Use 127.0.0.1 or localhost.");
  const origin = header("origin");
  const own = (token === undefined ? ["http"] : ["http", "https"]).map((scheme) => `${scheme}://${host.toLowerCase()}`);
  const site = header("sec-fetch-site");
  const followsLink = opensPages && header("sec-fetch-dest") === "document";
  const foreignSite = (site === "cross-site" || site === "same-site") && !followsLink;
  if (foreignSite || (origin !== undefined && !own.includes(origin.toLowerCase()))) {
    throw new UserError(
      "forbidden",
      "The request comes from a page of another origin. Open the console itself, or call from a program.",
    );
  }
}

export const sameOriginOnly =
  (access: Access): MiddlewareHandler =>
  async ({ req }, next) => {
    refuseForeign(
      (name) => req.header(name) ?? (name === "host" ? new URL(req.url).host : undefined),
      req.method === "GET" && !req.path.startsWith("/api/"),
      access,
    );
    await next();
  };

export const protectiveHeaders: MiddlewareHandler = secureHeaders({
  xFrameOptions: "DENY",
  // With no referrer at all, a browser would send the sign-in form from the origin `null`.
  referrerPolicy: "same-origin",
  strictTransportSecurity: false,
  contentSecurityPolicy: {
    defaultSrc: ["'self'"],
    // Monaco sets styles from script.
    styleSrc: ["'self'", "'unsafe-inline'"],
    imgSrc: ["'self'", "data:"],
    fontSrc: ["'self'", "data:"],
    objectSrc: ["'none'"],
    baseUri: ["'none'"],
    formAction: ["'self'"],
    frameAncestors: ["'none'"],
  },
});
