import type { z } from "zod";

/** A problem may quote its input, such as every key that is not known. */
const ISSUE_CHARS = 600;

export type ErrorCode =
  | "invalid-input"
  | "invalid-json"
  | "over-budget"
  | "not-found"
  | "unauthorized"
  | "forbidden"
  | "turn-running"
  | "no-turn-running"
  | "lease-lost"
  | "model-failed"
  | "too-large"
  | "store-unavailable"
  | "store-damaged";

/** A failure that the user can act on. Its message names the input, the cause and the remedy. */
export class UserError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.name = "UserError";
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function pathLabel(path: readonly PropertyKey[]): string {
  return path
    .map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`))
    .join("")
    .replace(/^\./, "");
}

/** The first few problems of a failed parse, each with its path, on one line. */
export function describeIssues(error: z.ZodError): string {
  return error.issues
    .slice(0, 3)
    .map(({ path, message }) => (path.length > 0 ? `${pathLabel(path)}: ${message}` : message))
    .map((line) => (line.length > ISSUE_CHARS ? `${line.slice(0, ISSUE_CHARS).toWellFormed()}…` : line))
    .join("; ");
}

/** Checks user input against a schema. `what` names the input, such as "The request body". */
export function parseInput<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new UserError("invalid-input", `${what} is not valid. ${describeIssues(result.error)}`);
}

/** A system error's code, such as ENOENT. Empty for any other error. */
export function systemCode(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "";
}
