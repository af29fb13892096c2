import { UserError } from "@context-lab/core";
import type { MiddlewareHandler } from "hono";
import { secureHeaders } from "hono/secure-headers";

const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?$/i;

/**
 * Only this machine's own pages may talk to the server. `Host` stops a foreign name that was pointed at 127.0.0.1;
 * `Origin` and `Sec-Fetch-Site` stop a foreign page, one on another local port included. A link to a page still opens.
 */
export function refuseForeign(header: (name: string) => string | undefined, opensPages: boolean): void {
  const host = header("host") ?? "";
  if (!LOOPBACK.test(host))
    throw new UserError("forbidden", "The Host header names another machine. Use 127.0.0.1 or localhost.");
  const origin = header("origin");
  const site = header("sec-fetch-site");
  const followsLink = opensPages && header("sec-fetch-dest") === "document";
  const foreignSite = (site === "cross-site" || site === "same-site") && !followsLink;
  if (foreignSite || (origin !== undefined && origin.toLowerCase() !== `http://${host.toLowerCase()}`)) {
    throw new UserError(
      "forbidden",
      "The request comes from a page of another origin. Open the console itself, or call from a program.",
    );
  }
}

export const sameOriginOnly: MiddlewareHandler = async ({ req }, next) => {
  refuseForeign(
    (name) => req.header(name) ?? (name === "host" ? new URL(req.url).host : undefined),
    req.method === "GET",
  );
  await next();
};

export const protectiveHeaders: MiddlewareHandler = secureHeaders({
  xFrameOptions: "DENY",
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
