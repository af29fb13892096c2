import { tryJson, type UsedCall } from "@context-lab/core";
import { CODECS, recordOr, recordsIn, textOr } from "@context-lab/formats";
import { countsOf, type ReaderSetup } from "../log.ts";
import { sessionFile } from "./log-files.ts";

interface SummaryCall extends UsedCall {
  /** The id of its first row. */
  id: unknown;
  sentAt: string;
  /** The last record of the log that it was sent. */
  last: unknown;
}

/** Each call has three rows that hang under each other: what was sent, the prompt, and what came. */
function callsIn(file: string, warn: ReaderSetup["warn"]): SummaryCall[] {
  const sentBy = new Map<unknown, Omit<SummaryCall, "usage">>();
  return file.split("\n").flatMap((line) => {
    const { uuid, parentUuid, timestamp, attachment } = recordOr(tryJson(line));
    const { source, sent, came } = recordOr(attachment);
    const { model, from } = recordOr(sent);
    const last = recordsIn(recordOr(from).runs)[0]?.last;
    const call = sent
      ? { id: uuid, model: textOr(model) || "unknown", sentAt: textOr(timestamp), last }
      : sentBy.get(parentUuid);
    if (call) sentBy.set(uuid, call);
    if (!call || !came || source !== "compact") return [];
    const reply = { content: [], usage: countsOf(recordOr(came).usage, warn) };
    const { usage } = CODECS["anthropic-messages"].readReply(reply);
    return usage ? [{ ...call, usage }] : [];
  });
}

/** Newer versions write the calls for the summaries of a session and its sub-agents into one file beside the log. */
export class SummaryCalls {
  private readonly setup: ReaderSetup;
  private readonly taken = new Set<unknown>();
  private waiting: SummaryCall[] = [];

  constructor(setup: ReaderSetup) {
    this.setup = setup;
  }

  /** The calls that were sent records of this log by the time of a compaction. Each is given once. */
  take(compactedAt: string, records: ReadonlyMap<unknown, unknown>): UsedCall[] {
    const isDue = ({ id, sentAt, last }: SummaryCall): boolean =>
      !this.taken.has(id) && sentAt <= compactedAt && records.has(last);
    // The file grows while the agent runs.
    if (!this.waiting.some(isDue)) {
      const file = sessionFile(this.setup.beside, ["subagents", "model-calls", "calls.jsonl.record"]);
      this.waiting = callsIn(file ?? "", this.setup.warn);
    }
    const due = this.waiting.filter(isDue);
    for (const { id } of due) this.taken.add(id);
    return due;
  }
}
