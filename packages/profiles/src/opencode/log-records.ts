import type { Format, Stop, StopReason, Usage, UsedCall } from "@context-lab/core";
import { isRecord } from "@context-lab/core";
import { type Json, recordOr, textOr } from "@context-lab/formats";
import type { Thought } from "./log-providers.ts";

/**
 * opencode changes its rows in place, and has two generations of them. Both are turned into these records, which hold only
 * what is finished and so never change. Content is written as Anthropic's blocks, but for a `Thought`, whose form depends on its step's format.
 */
export type SessionRecord = { timestamp?: string | undefined } & (
  | { type: "session"; id: string; parent: string; changing: { title: string; project: string; isBusy: boolean } }
  | { type: "prompt" | "injected" | "system"; id: string; content: Json[] }
  | { type: "step"; id: string; model: string | null; format: Format; content: Json[]; usage: Usage | null; stop: Stop }
  /** `child` is the session of the sub-agent that the call ran, and `outputPath` is where its whole output was saved. */
  | { type: "result"; step: string; block: Json; child: string; outputPath: string }
  | { type: "cleared"; step: string; call: string }
  | { type: "compaction"; id: string; content: Json[]; keptFrom: string; call?: UsedCall }
  /** The message with this id, and all after it, is sent no more. */
  | { type: "dropped"; from: string }
  | { type: "failed"; error: string }
  | { type: "aborted" }
  | { type: "unread"; what: string }
);

const STOPS = new Map<unknown, StopReason>([
  ["stop", "end"],
  ["tool-calls", "tool-call"],
  ["length", "length"],
  ["content-filter", "refusal"],
  ["error", "error"],
]);

export function recordsIn(list: unknown): Json[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

export function timeOf(milliseconds: unknown): string | undefined {
  const time = new Date(typeof milliseconds === "number" ? milliseconds : Number.NaN);
  return Number.isNaN(time.getTime()) ? undefined : time.toISOString();
}

export function createdAt({ time }: Json): string | undefined {
  return timeOf(recordOr(time).created);
}

export function textBlock(text: unknown): Json {
  return { type: "text", text: textOr(text) };
}

export function fileBlock(mime: unknown, url: unknown): Json {
  const data = /^data:[^,]*;base64,(.*)$/s.exec(textOr(url))?.[1];
  return {
    type: textOr(mime).startsWith("image/") ? "image" : "document",
    source: data === undefined ? { type: "url", url: textOr(url) } : { type: "base64", media_type: mime, data },
  };
}

/** `notes` is what the provider's client noted of the thought. */
export function reasoningBlocks(text: unknown, notes: Json): Json[] {
  const thought: Thought = {
    text: textOr(text),
    seal: textOr(notes.signature ?? notes.reasoningEncryptedContent ?? notes.thoughtSignature),
    item: textOr(notes.itemId),
  };
  return thought.text || thought.seal ? [{ type: "thought", ...thought }] : [];
}

export function childOf(metadata: unknown): string {
  const { sessionId, sessionID } = recordOr(metadata);
  return textOr(sessionId ?? sessionID);
}

export function stopOf(finish: unknown): Stop {
  return { stop: STOPS.get(finish) ?? null };
}

function countOf(value: unknown): number {
  return typeof value === "number" && Number.isSafeInteger(value) && value > 0 ? value : 0;
}

/** opencode counts cached tokens apart from the input, and writes zeros for a call that reported nothing. */
export function usageOf(tokens: unknown): Usage | null {
  const counts = recordOr(tokens);
  const cacheRead = countOf(recordOr(counts.cache).read);
  const cacheWritten = countOf(recordOr(counts.cache).write);
  const input = countOf(counts.input) + cacheRead + cacheWritten;
  if (input === 0) return null;
  // Only some versions count reasoning within the output, which the total shows.
  const isWithin = counts.total === input + countOf(counts.output);
  const output = countOf(counts.output) + (isWithin ? 0 : countOf(counts.reasoning));
  return { input, output, cacheRead, cacheWritten };
}
