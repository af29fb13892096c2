import type { RequestOutline } from "@context-lab/api";
import { plural, stopFault } from "@context-lab/core";

export const PART_NAMES = {
  front: "Front",
  history: "History",
  turn: "This turn",
  sources: "Sources pool",
  live: "Live view",
} as const;

/** `margin` is the most by which the change can be off. Within it, not even the sign is known. */
export function tokenChange(change: number, margin = 0): string {
  if (margin > 0) return Math.abs(change) > margin ? `roughly ${tokenChange(change)}` : "too close to count here";
  return change === 0 ? "no change in tokens" : `${change > 0 ? "+" : "−"}${plural(Math.abs(change), "token")}`;
}

const SIDE_CALLS: Partial<Record<RequestOutline["purpose"], string>> = {
  count: "token count",
  summary: "summary call",
  title: "title call",
  route: "routing call",
  guardrail: "guardrail call",
  side: "side call",
};

export function placeOf({ turn, round, purpose }: Pick<RequestOutline, "turn" | "round" | "purpose">): string {
  const name = SIDE_CALLS[purpose];
  if (name) return `${turn === 0 ? "before turn 1" : `turn ${turn}`} · ${name}`;
  return round === null ? `turn ${turn}` : `turn ${turn} · round ${round}`;
}

/** Only an answered request has a reply. One that failed says so by its status. */
export function replyFault(request: RequestOutline): ReturnType<typeof stopFault> {
  return request.status === "answered" ? stopFault(request) : null;
}

export function outcomeWords(request: RequestOutline): string {
  const { outcome, status, stopDetail } = request;
  const fault = replyFault(request);
  if (fault) return `(${fault.label}) ${outcome || (stopDetail ?? "")}`;
  return outcome ?? (status === "saved" ? "Waiting for the model…" : status);
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** A count of tokens at a glance, such as 167k. */
export function roughly(count: number): string {
  return COMPACT.format(count).replace("K", "k");
}

export function durationWords(ms: number): string {
  const minutes = Math.round(ms / 60_000);
  if (ms < 1000) return `${ms} ms`;
  if (ms < 9950) return `${(ms / 1000).toFixed(1)} s`;
  if (ms < 119_500) return `${Math.round(ms / 1000)} s`;
  if (minutes < 60) return `${minutes} min`;
  if (minutes < 48 * 60) return `${Math.floor(minutes / 60)} h${minutes % 60 > 0 ? ` ${minutes % 60} min` : ""}`;
  return `${Math.round(minutes / (24 * 60))} days`;
}
