import { join } from "node:path";
import {
  type Block,
  excerpt,
  isRecord,
  type Part,
  type ToolDefinition,
  textParts,
  tryJson,
  type Usage,
} from "@context-lab/core";
import {
  CODECS,
  countOrNull,
  type Json,
  ofKind,
  partsOf,
  recordOr,
  recordsIn,
  textOr,
  type WireMessage,
} from "@context-lab/wire";
import { isTyped } from "./injected.ts";
import { countsOf, type LogKind, type LogReader, type ReaderSetup, wordOf } from "./reader.ts";
import type { LogTimeline } from "./timeline.ts";

const CODEC = CODECS["openai-responses"];
const ENVELOPES = new Set(["session_meta", "response_item", "event_msg", "turn_context", "compacted"]);
const KNOWN_ITEM = /^(message|reasoning|compaction(_summary)?|\w+_(call|output))$/;

function readItem(item: Json): WireMessage {
  const { output } = item;
  // Older versions log an output with its outcome, of which only the text was sent.
  const sent = isRecord(output) && typeof output.content === "string" ? { output: output.content } : {};
  const type = wordOf(item.type).replace("compaction_summary", "compaction");
  return CODEC.readMessage({ ...item, ...sent, type, ...("role" in item && { role: wordOf(item.role) }) }, "payload");
}

function countOf(value: unknown): number {
  return countOrNull(typeof value === "string" ? Number(value) : value) ?? 0;
}

function usageOf({ input_tokens: input, output_tokens: output, cached_input_tokens: read }: Json): Usage | null {
  const sent = countOrNull(input);
  if (!sent) return null;
  return { input: sent, output: countOf(output), cacheRead: countOrNull(read), cacheWritten: null };
}

class CodexReader implements LogReader {
  private readonly timeline: LogTimeline;
  private readonly warn: ReaderSetup["warn"];
  private readonly spawns: Record<string, number> = {};
  private meta: Json | null = null;
  private model = "unknown";
  /** Items have no response id. Those in a row are one reply, which its usage or anything from the user's side ends. */
  private replies = 0;
  private isReplying = false;
  private lacksUsage = false;
  private total = "";
  /** Older versions report a call's usage before its items. */
  private early: Usage | null = null;

  constructor({ timeline, warn }: ReaderSetup) {
    this.timeline = timeline;
    this.warn = warn;
  }

  facts(): ReturnType<LogReader["facts"]> {
    const session = textOr(this.meta?.id);
    const spawn = recordOr(recordOr(recordOr(this.meta?.source).subagent).thread_spawn);
    return {
      session,
      above: textOr(spawn.parent_thread_id) || null,
      names: [`agent ${session}`],
      spawns: this.spawns,
      title: null,
    };
  }

  read(record: Json): void {
    const [type, payload] = [wordOf(record.type), recordOr(record.payload)];
    if (type === "session_meta") this.open(payload);
    else if (type === "turn_context") this.model = textOr(payload.model) || this.model;
    else if (type === "response_item") this.item(payload);
    else if (type === "event_msg") this.notice(wordOf(payload.type), payload);
    else if (type === "compacted") this.compacted(payload);
    // The first rollouts have no envelope: a heading, bare items, and lines of state.
    else if (isHeading(record)) this.open(record);
    else if (KNOWN_ITEM.test(type)) this.item(record);
    else if (!record.record_type) this.warn(`a record of the unknown type “${excerpt(type, 40)}” was passed over`);
  }

  /** A fork's own heading comes first, and then a copy of its parent's. */
  private open(meta: Json): void {
    this.meta ??= meta;
    const tools = recordsIn(meta.dynamic_tools).map(
      (tool): ToolDefinition => ({
        name: textOr(tool.name),
        description: textOr(tool.description),
        schema: recordOr(tool.inputSchema ?? tool.input_schema),
      }),
    );
    this.timeline.front(textParts(textOr(recordOr(meta.base_instructions).text)), tools);
  }

  /** Most notices repeat an item for the screen. */
  private notice(type: string, payload: Json): void {
    if (type === "thread_rolled_back") this.timeline.rollBack(countOf(payload.num_turns));
    else if (type === "collab_agent_spawn_end") this.spawned(payload.new_thread_id, textOr(payload.call_id));
    else if (type === "token_count") this.counted(recordOr(payload.info));
  }

  private counted(info: Json): void {
    const usage = usageOf(countsOf(info.last_token_usage, this.warn));
    const total = JSON.stringify(info.total_token_usage ?? info.last_token_usage);
    // The same figures come again with each change of the rate limits.
    if (!usage || total === this.total) return;
    if (this.lacksUsage) this.timeline.used(usage);
    else this.early = usage;
    [this.total, this.isReplying, this.lacksUsage] = [total, false, false];
  }

  private spawned(agent: unknown, callId: string): void {
    const seq = this.timeline.awaiting(callId);
    if (typeof agent === "string" && seq) this.spawns[`agent ${agent}`] ??= seq;
  }

  private replied(blocks: readonly Block[]): void {
    const isNew = !this.isReplying;
    this.timeline.replied(String(isNew ? ++this.replies : this.replies), blocks, this.model);
    if (isNew && this.early) this.timeline.used(this.early);
    if (isNew) [this.isReplying, this.lacksUsage, this.early] = [true, this.early === null, null];
  }

  private item(item: Json): void {
    const type = wordOf(item.type);
    const message = KNOWN_ITEM.test(type) ? readItem(item) : null;
    if (message?.role === "model") this.replied(message.blocks);
    else if (message) this.heard(message, type === "message");
    else if (type !== "ghost_snapshot") this.warn(`an item of the unknown type “${excerpt(type, 40)}” was passed over`);
  }

  private heard({ role, blocks }: WireMessage, mayBePrompt: boolean): void {
    const { timeline } = this;
    this.isReplying = false;
    for (const result of ofKind(blocks, "tool-result")) {
      if (result.text.startsWith('{"agent_id"')) this.spawned(recordOr(tryJson(result.text)).agent_id, result.id);
      timeline.result(result);
    }
    const parts = partsOf(blocks);
    if (role === "user" && mayBePrompt && isTyped(parts)) {
      [this.lacksUsage, this.early] = [false, null];
      timeline.prompt(parts);
    } else timeline.injected(role === "system" ? "system.message" : "harness.message", parts);
  }

  /** The new history is given whole, with the prompts that it keeps. Older versions give only the summary. */
  private compacted({ message, replacement_history: items }: Json): void {
    const parts: Part[] = recordsIn(items).flatMap((item) =>
      KNOWN_ITEM.test(wordOf(item.type)) ? partsOf(readItem(item).blocks) : [],
    );
    if (!Array.isArray(items))
      this.warn("a compaction does not say which prompts it kept, so later requests hold only its summary");
    this.timeline.compact(parts.length > 0 ? parts : textParts(textOr(message)));
    [this.isReplying, this.lacksUsage, this.early] = [false, false, null];
  }
}

function isHeading(record: Json): boolean {
  return (
    typeof record.id === "string" &&
    typeof record.timestamp === "string" &&
    "instructions" in record &&
    Object.keys(record).length <= 4 &&
    !("messages" in record)
  );
}

export const codex: LogKind = {
  program: "Codex",
  format: CODEC.format,
  recognises: (record) => (ENVELOPES.has(wordOf(record.type)) && isRecord(record.payload)) || isHeading(record),
  folders: ({ CODEX_HOME }, home) =>
    ["sessions", "archived_sessions"].map((name) => join(CODEX_HOME || join(home, ".codex"), name)),
  open: (setup) => new CodexReader(setup),
};
