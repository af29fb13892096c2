import { type ErrorCode, UserError } from "@context-lab/core";
import { explainDiskFault } from "@context-lab/store";
import type { Context } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";

export const STATUS: Record<ErrorCode, ContentfulStatusCode> = {
  "invalid-input": 400,
  "invalid-json": 400,
  "over-budget": 400,
  unauthorized: 401,
  forbidden: 403,
  "not-found": 404,
  "turn-running": 409,
  "no-turn-running": 409,
  "lease-lost": 409,
  "too-large": 413,
  "store-damaged": 500,
  "model-failed": 502,
  "store-unavailable": 503,
};

export function errorReply(thrown: unknown, context: Context, report: (error: unknown) => void): Response {
  const error = explainDiskFault(thrown);
  if (error instanceof UserError)
    return context.json({ error: { code: error.code, message: error.message } }, STATUS[error.code]);
  report(error);
  return context.json(
    { error: { code: "internal", message: "Context Lab hit a bug. The server's terminal has the details." } },
    500,
  );
}
