import { LIMITS, rangeLabel, toRanges } from "@context-lab/core";
import { z } from "zod";

/** What came of one assertion about one conversation. */
export const Outcome = z.object({
  /** `unknown` means that the recording cannot show it. That fails a check too. */
  verdict: z.enum(["passed", "failed", "unknown"]),
  message: z.string(),
  /** The request that the message is about. */
  request: z.string().nullable(),
  /** The console's path to it. */
  link: z.string(),
});
export type Outcome = z.infer<typeof Outcome>;

export function consolePath(conversation: string, view: Record<string, string | undefined> = {}): string {
  const members = Object.entries(view).flatMap(([name, value]) =>
    value === undefined ? [] : [`${name}=${encodeURIComponent(value.slice(0, LIMITS.soughtChars).toWellFormed())}`],
  );
  return `/c/${conversation}${members.length > 0 ? `?${members.join("&")}` : ""}`;
}

export function requestNumbers(numbers: readonly number[]): string {
  return `${numbers.length === 1 ? "request" : "requests"} ${rangeLabel(toRanges(numbers))}`;
}
