import { tryJson } from "@context-lab/core";
import { countOrNull, type Json, recordOr, textOr } from "@context-lab/formats";
import { type Beside, wordOf } from "../log.ts";

const TIME_ORDERED_ID = /^[\da-f]{8}-[\da-f]{4}-7/;

/** The digits after the millisecond may be random. */
function timeIn(id: string): string {
  return id.slice(0, 13);
}

/** The title that Codex made or the user gave, from the index beside the folders of rollouts. The last line counts. */
function indexedTitle(beside: Beside, id: string): string {
  const isLive = beside.logPath.at(-5) === "sessions";
  if (id === "" || !(isLive || beside.logPath.at(-2) === "archived_sessions")) return "";
  const lines = beside.read(["session_index.jsonl"], isLive ? 4 : 1)?.split("\n") ?? [];
  return textOr(recordOr(tryJson(lines.findLast((line) => line.includes(`"${id}"`)) ?? "")).thread_name);
}

/** What a rollout's heading says of its thread. */
export class Thread {
  readonly id: string;
  /** For a sub-agent, the thread that started it. */
  readonly above: string | null;
  readonly project: string;
  /** The name that the rollout itself gives it. */
  name = "";
  /** The records that come now are a sub-agent's copy of its parent's history. */
  isInheriting = false;
  /** The records that come now are a fork's copy of a turn of the thread that it was forked from. */
  isRepeating = false;
  private readonly isFork: boolean;
  private readonly beside: Beside;
  private readonly agentName: string;
  private indexed = "";
  private hasTurnIds = false;
  private readonly firstOwnOrdinal: number | null;

  constructor(meta: Json, beside: Beside) {
    const { subagent } = recordOr(meta.source);
    const spawn = recordOr(recordOr(subagent).thread_spawn);
    this.id = textOr(meta.id);
    this.above = textOr(spawn.parent_thread_id) || (subagent ? textOr(meta.parent_thread_id) : "") || null;
    this.project = textOr(meta.cwd);
    this.isFork = textOr(meta.forked_from_id) !== "";
    this.beside = beside;
    this.agentName = textOr(spawn.agent_path).replace(/.*\//, "");
    this.firstOwnOrdinal = countOrNull(meta.subagent_history_start_ordinal);
  }

  /** Codex adds a title to its index some time after the first prompt, so the index is read until it has one. */
  get title(): string {
    if (this.name === "") this.indexed ||= indexedTitle(this.beside, this.id);
    return this.name || this.indexed || this.agentName;
  }

  /** Without ordinals or ids of turns, nothing tells the thread's own task from a copied prompt, so each is a turn. */
  get marksItsCopy(): boolean {
    return this.firstOwnOrdinal !== null || this.hasTurnIds;
  }

  /**
   * Takes each record after the heading. Older versions do not say where the copy ends. It begins with the parent's
   * heading or one of its turns. Ids are in the order of time, so a turn that is older than this thread is a copy.
   */
  pass(record: Json): void {
    const ordinal = countOrNull(record.ordinal);
    const { id, turn_id: turn } = recordOr(record.payload);
    if (this.isFork && typeof turn === "string") this.isRepeating = this.isOlder(turn);
    if (this.firstOwnOrdinal !== null && ordinal !== null) this.isInheriting = ordinal < this.firstOwnOrdinal;
    else if (wordOf(record.type) === "session_meta")
      this.isInheriting ||= id === this.above && TIME_ORDERED_ID.test(this.id);
    else if (typeof turn === "string" && this.above !== null && (this.isInheriting || !this.hasTurnIds)) {
      this.hasTurnIds = true;
      this.isInheriting = this.isOlder(turn);
    }
  }

  private isOlder(turn: string): boolean {
    return [turn, this.id].every((each) => TIME_ORDERED_ID.test(each)) && timeIn(turn) < timeIn(this.id);
  }
}
