export const SANDBOX_LIMITS = {
  milliseconds: 5_000,
  memoryBytes: 64 * 1024 * 1024,
  outputChars: 16_000,
} as const;

export interface SandboxJob {
  code: string;
  /** Freezes `Date` at this time, in UTC, and seeds `Math.random`, so that a lab gives the same bytes on every run. */
  frozenAt: number | null;
  milliseconds: number;
}

export interface SandboxResult {
  ok: boolean;
  /** What the code logged, then the value of its last expression or the error. */
  text: string;
}

export function timeLimitMessage(milliseconds: number): string {
  return `The code ran past its limit of ${milliseconds / 1000} s and was stopped. Give it less to do.`;
}
