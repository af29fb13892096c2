import { type Format, plural, type RequestOutline } from "@context-lab/core";

export const FORMAT_NAMES: Record<Format, string> = {
  "anthropic-messages": "Anthropic Messages",
  "openai-chat": "OpenAI Chat",
  "openai-responses": "OpenAI Responses",
};

export const PART_NAMES = {
  front: "Front",
  history: "History",
  turn: "This turn",
  sources: "Sources pool",
  live: "Live view",
} as const;

export function tokenChange(change: number): string {
  return change === 0 ? "no change in tokens" : `${change > 0 ? "+" : "−"}${plural(Math.abs(change), "token")}`;
}

export function placeOf({ turn, round, purpose }: Pick<RequestOutline, "turn" | "round" | "purpose">): string {
  if (purpose === "count") return `turn ${turn} · token count`;
  if (purpose === "summary") return `turn ${turn} · summary call`;
  return round === null ? `turn ${turn}` : `turn ${turn} · round ${round}`;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
