import { byteSize, LIMITS, UserError } from "@context-lab/core";
import type { CallEnding } from "@context-lab/store";

export type Failure = NonNullable<CallEnding["broken"]>;

export const HUNG_UP: Failure = { status: "interrupted", reason: "The client hung up before the reply had ended." };

export const REPLY_TOO_LARGE: Failure = {
  status: "failed",
  reason: `The reply was passed on, but only its first ${byteSize(LIMITS.captureBytes)} are kept.`,
};

export function brokenOff(cause: string): Failure {
  return { status: "failed", reason: `The upstream broke off its reply: ${cause}.` };
}

export function requestTooLarge(): UserError {
  return new UserError(
    "too-large",
    `The request is larger than the ${byteSize(LIMITS.captureBytes)} that Context Lab records.`,
  );
}
