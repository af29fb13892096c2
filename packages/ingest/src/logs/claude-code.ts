import { hash } from "node:crypto";
import { join } from "node:path";
import { type Block, excerpt, isRecord, type Part, textOf, textParts, tryJson } from "@context-lab/core";
import { CODECS, type Json, ofKind, partsOf, recordOr, textOr } from "@context-lab/wire";
import { isTyped } from "./injected.ts";
import { countsOf, type LogKind, type LogReader, type ReaderSetup, wordOf } from "./reader.ts";
import type { LogTimeline, Place } from "./timeline.ts";

const CODEC = CODECS["anthropic-messages"];
/** Records that hold nothing which a model was sent. */
const BOOKKEEPING = new Set([
  ...["progress", "summary", "file-history-snapshot", "queue-operation", "last-prompt", "permission-mode", "mode"],
  ...[
    "custom-title",
    "ai-title",
    "agent-name",
    "agent-color",
    "agent-setting",
    "tag",
    "pr-link",
    "attribution-snapshot",
    "worktree-state",
  ],
]);
const CAVEAT = /^(<local-command-caveat>)?Caveat: /;

function taskName(prompt: string): string {
  return `task ${hash("sha256", prompt.trim(), "hex").slice(0, 16)}`;
}

/** The log does not say in what words an attachment was sent, so its texts stand for it. */
function textsIn(value: unknown): string[] {
  if (typeof value === "string") return value === "" ? [] : [value];
  return Array.isArray(value) || isRecord(value) ? Object.values(value).flatMap(textsIn) : [];
}

/** Older versions write sub-agents into their parent's file, and then each goes by its first record. */
function newSorter(): (record: Json) => string | null {
  const roots = new Map<unknown, string>();
  let isAllSidechain: boolean | undefined;
  return ({ uuid, parentUuid, isSidechain, agentId }) => {
    if (typeof isSidechain !== "boolean") return null;
    isAllSidechain ??= isSidechain;
    if (isAllSidechain || !isSidechain) return null;
    const root = textOr(agentId) || (roots.get(parentUuid) ?? textOr(uuid));
    roots.set(uuid, root);
    return root;
  };
}

class ClaudeCodeReader implements LogReader {
  private readonly timeline: LogTimeline;
  private readonly warn: ReaderSetup["warn"];
  /** Where the conversation stood after each record. */
  private readonly places = new Map<unknown, Place>();
  /** Older versions log the caveat before a command only once, and hang every later command under it. That is no rewind. */
  private readonly caveats = new Set<unknown>();
  private readonly spawns = new Map<string, Pick<Place, "seq">>();
  private readonly names: string[] = [];
  private session = "";
  private title: string | null = null;
  private isSidechain: boolean | undefined;
  private isChained = false;
  private boundary: Json | null = null;
  private preserved: { from: Place; summary: Place } | null = null;

  constructor({ timeline, warn }: ReaderSetup) {
    this.timeline = timeline;
    this.warn = warn;
  }

  facts(): ReturnType<LogReader["facts"]> {
    const { session, names, title, isSidechain } = this;
    const spawns = Object.fromEntries([...this.spawns].map(([name, { seq }]) => [name, seq]));
    return {
      session,
      names,
      spawns,
      title: isSidechain ? null : title,
      above: isSidechain ? session : null,
    };
  }

  read(record: Json): void {
    const { timeline, places } = this;
    const { uuid, parentUuid } = record;
    const type = wordOf(record.type);
    this.session ||= textOr(record.sessionId);
    if (typeof record.isSidechain === "boolean") this.isSidechain ??= record.isSidechain;
    if (uuid && places.has(uuid) && !BOOKKEEPING.has(type)) {
      this.warn("a record repeats an earlier one, and counts once");
      return;
    }
    if (places.size === 0 && record.agentId) this.names.push(`agent ${record.agentId}`);

    const isMessage = type === "user" || type === "assistant";
    const before = timeline.latest;
    try {
      if (isMessage) this[type](record, recordOr(record.message));
      else this.other(type, record);
    } finally {
      const stands = isMessage || timeline.latest !== before ? timeline.latest : (places.get(parentUuid) ?? before);
      if (uuid && !places.has(uuid)) places.set(uuid, stands);
      this.isChained ||= Boolean(parentUuid);
    }
  }

  private other(type: string, record: Json): void {
    const subtype = wordOf(record.subtype);
    if (type === "attachment")
      this.timeline.injected("harness.message", textParts(`[attachment] ${textsIn(record.attachment).join("\n")}`));
    else if (type === "system" && subtype === "compact_boundary") this.boundary = record;
    else if (type === "system" && subtype === "local_command")
      this.timeline.injected("harness.message", textParts(textOr(record.content)));
    else if (type === "system" && subtype === "microcompact_boundary")
      this.warn("old tool results were cleared here, which the reconstructed requests do not show");
    else if (type === "custom-title" || type === "ai-title")
      this.title = textOr(record.customTitle) || (this.title ?? textOr(record.aiTitle));
    else if (type === "progress") this.spawned(recordOr(record.data).agentId, textOr(record.parentToolUseID));
    else if (type !== "system" && !BOOKKEEPING.has(type))
      this.warn(`a record of the unknown type “${excerpt(type, 40)}” was passed over`);
  }

  private spawned(agent: unknown, callId: string): void {
    const seq = this.timeline.awaiting(callId);
    if (agent && seq && !this.spawns.has(`agent ${agent}`)) this.spawns.set(`agent ${agent}`, { seq });
  }

  private blocksOf(role: string, { content }: Json): Block[] {
    return CODEC.readMessage({ role, content }, "message").blocks;
  }

  private assistant(record: Json, message: Json): void {
    if (this.boundary) this.warn("a compaction before this reply has no summary, so requests do not show it");
    this.boundary = null;
    const blocks = this.blocksOf("assistant", message);
    const model = textOr(message.model) || "unknown";
    const id =
      textOr(message.id) || textOr(record.requestId) || `line after ${this.timeline.events} ${this.places.size}`;
    const seqs = this.timeline.replied(id, blocks, model === "<synthetic>" || record.isApiErrorMessage ? null : model);
    const { usage } = CODEC.readReply({ content: [], usage: countsOf(message.usage, this.warn) });
    if (usage) this.timeline.used(usage);
    for (const [at, call] of ofKind(blocks, "tool-call").entries()) {
      const { prompt } = /^(Task|Agent)$/.test(call.name) ? recordOr(tryJson(call.arguments)) : ({} as Json);
      if (typeof prompt === "string") this.spawns.set(taskName(prompt), { seq: seqs[at] ?? 0 });
    }
  }

  private user(record: Json, message: Json): void {
    const { timeline } = this;
    const blocks = this.blocksOf("user", message);
    const [results, parts] = [ofKind(blocks, "tool-result"), partsOf(blocks)];
    for (const result of results) {
      this.spawned(recordOr(record.toolUseResult).agentId, result.id);
      timeline.result(result);
    }
    if (record.isCompactSummary) this.compacted(parts);
    // Parallel results and hooks hang side by side under one record, so only what a person did can start a branch.
    else if (results.length > 0 || record.isMeta) timeline.injected("harness.message", parts);
    else this.acted(record.parentUuid, parts);
    if (record.isMeta && CAVEAT.test(textOf(parts))) this.caveats.add(record.uuid);
  }

  /** A person has sent a prompt, or run a command. */
  private acted(parent: unknown, parts: Part[]): void {
    const { timeline } = this;
    const isPrompt = isTyped(parts);
    if (isPrompt || !this.caveats.has(parent)) this.branch(parent);
    if (isPrompt) {
      if (!timeline.hasMessages) this.names.push(taskName(textOf(parts)), `compaction ${parent}`);
      timeline.prompt(parts);
    } else timeline.injected("harness.message", parts);
  }

  private branch(parent: unknown): void {
    const { timeline, preserved } = this;
    const from = parent === null && this.isChained ? timeline.start : this.places.get(parent);
    if (!from) return;
    const isPreserved = preserved && from.index >= preserved.from.index && from.index < preserved.summary.index;
    if (isPreserved && from.branches < preserved.summary.branches - 1)
      this.warn("a rewind goes back into what a compaction kept, all of which later requests still hold");
    timeline.rewindTo(isPreserved ? preserved.summary : from);
  }

  private compacted(parts: Part[]): void {
    const { compactMetadata, logicalParentUuid } = this.boundary ?? {};
    const kept = this.places.get(recordOr(recordOr(compactMetadata).preservedSegment).headUuid);
    const summary = this.timeline.compact(parts, kept);
    this.preserved = kept ? { from: kept, summary } : null;
    if (logicalParentUuid) this.spawns.set(`compaction ${textOr(logicalParentUuid)}`, summary);
    this.boundary = null;
  }
}

export const claudeCode: LogKind = {
  program: "Claude Code",
  format: CODEC.format,
  recognises(record) {
    const type = wordOf(record.type);
    const hasId = ["uuid", "sessionId", "leafUuid", "messageId"].some((name) => typeof record[name] === "string");
    return hasId && (BOOKKEEPING.has(type) || ((type === "user" || type === "assistant") && isRecord(record.message)));
  },
  folders: ({ CLAUDE_CONFIG_DIR }, home) =>
    (CLAUDE_CONFIG_DIR ? [CLAUDE_CONFIG_DIR] : [join(home, ".claude"), join(home, ".config", "claude")]).map((folder) =>
      join(folder, "projects"),
    ),
  newSorter,
  open: (setup) => new ClaudeCodeReader(setup),
};
