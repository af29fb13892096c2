import { type Block, excerpt } from "@context-lab/core";
import { CODECS, type Json, ofKind, textOr } from "@context-lab/formats";
import { type LogKind, type LogPlace, type LogReader, type ReaderSetup, userText } from "../log.ts";
import { opencodeDatabase } from "./log-database.ts";
import { API_FORMATS, type Thought, thoughtBlocks } from "./log-providers.ts";
import type { SessionRecord } from "./log-records.ts";
import { exportRecords } from "./log-session.ts";

const CODEC = CODECS["anthropic-messages"];
const CLEARED = "[Old tool result content cleared]";
/** An undo goes back to a message of the user's. A revert's own record goes when the revert is taken back. */
const UNDONE_FROM = new Set<unknown>(["prompt", "injected", "compaction", "dropped"] satisfies SessionRecord["type"][]);

type RecordOf<T extends SessionRecord["type"]> = Extract<SessionRecord, { type: T }>;

function blocksOf(role: string, content: Json[]): Block[] {
  return CODEC.readMessage({ role, content }, "message").blocks;
}

/** A thought of several paragraphs is logged as several parts, which go back as one item. */
function replyBlocks({ content, format }: RecordOf<"step">): Block[] {
  const blocks: Block[] = [];
  let parts: Thought[] = [];
  for (const [at, block] of content.entries()) {
    if (block.type !== "thought") blocks.push(...blocksOf("assistant", [block]));
    else parts.push({ text: textOr(block.text), seal: textOr(block.seal), item: textOr(block.item) });
    if (parts.length === 0 || (block.item && block.item === content[at + 1]?.item)) continue;
    blocks.push(...thoughtBlocks(format, parts));
    parts = [];
  }
  return blocks;
}

class OpencodeReader implements LogReader {
  private readonly setup: ReaderSetup;
  /** Where the conversation stood before each message, and the place of the message itself. */
  private readonly places = new Map<string, { before: LogPlace; own: LogPlace }>();
  /** The event of each result, by its step and its call. */
  private readonly results = new Map<string, number>();
  private readonly spawns = new Map<string, number>();
  private header: RecordOf<"session"> | undefined;

  constructor(setup: ReaderSetup) {
    this.setup = setup;
  }

  facts(): ReturnType<LogReader["facts"]> {
    const { id = "", parent, changing } = this.header ?? {};
    return {
      session: id,
      above: parent || null,
      names: [id],
      spawns: Object.fromEntries(this.spawns),
      title: changing?.title || null,
      project: changing?.project ?? "",
    };
  }

  read(json: Json): void {
    const { history } = this.setup;
    // No file holds these records: they all come from `sessionRecords`.
    const record = json as SessionRecord;
    const before = history.latest;
    this.apply(record);
    if ("id" in record && !this.places.has(record.id)) this.places.set(record.id, { before, own: history.latest });
  }

  private apply(record: SessionRecord): void {
    const { history, warn } = this.setup;
    switch (record.type) {
      case "session":
        this.header = record;
        if (record.changing.isBusy) warn("its last step has not finished, and is left for a later import");
        break;
      case "prompt":
        history.prompt(blocksOf("user", record.content));
        break;
      case "injected":
      case "system":
        history.injected(record.type === "system" ? "system" : "user", blocksOf("user", record.content));
        break;
      case "step":
        history.replied(record.id, replyBlocks(record), record.model);
        history.askedIn(record.format);
        if (record.usage) history.used(record.usage);
        history.stopped(record.stop);
        break;
      case "result":
        this.result(record);
        break;
      case "cleared": {
        const seq = this.results.get(`${record.step} ${record.call}`);
        if (seq) history.revise(seq, userText(CLEARED), { reason: "the agent cleared this result" });
        break;
      }
      case "compaction":
        if (record.call) history.describeCompaction({ calls: [record.call] });
        history.compact(blocksOf("user", record.content), this.places.get(record.keptFrom)?.own, true);
        break;
      case "failed":
        history.failed(record.error);
        break;
      case "aborted":
        history.interrupted();
        break;
      case "dropped":
        history.rewindTo(this.places.get(record.from)?.before ?? history.latest);
        break;
      case "unread":
        warn(`${excerpt(record.what, 80)} cannot be read, and was passed over`);
        break;
    }
  }

  private result({ step, block, child, outputPath }: RecordOf<"result">): void {
    const { history, beside } = this.setup;
    for (const result of ofKind(blocksOf("user", [block]), "tool-result")) {
      const call = history.awaiting(result.id);
      // A later call may go on with the same sub-agent.
      if (child && call && !this.spawns.has(child)) this.spawns.set(child, call);
      this.results.set(`${step} ${result.id}`, history.result(result));
      const name = /[/\\]tool-output[/\\](tool_\w+)$/.exec(outputPath)?.[1];
      const whole = name && beside.read(["tool-output", name]);
      if (whole) history.uncut(whole);
    }
  }
}

export const opencodeLog: LogKind = {
  format: CODEC.format,
  formats: API_FORMATS,
  // opencode writes no log of JSON Lines.
  recognises: () => false,
  folders: ({ XDG_DATA_HOME }, home) => [
    XDG_DATA_HOME ? [XDG_DATA_HOME, "opencode"] : [home, ".local", "share", "opencode"],
  ],
  unpack: exportRecords,
  database: opencodeDatabase,
  mayBeUndone: ({ type }) => UNDONE_FROM.has(type),
  open: (setup) => new OpencodeReader(setup),
};
