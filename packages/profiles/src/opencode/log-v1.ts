import type { Stop } from "@context-lab/core";
import { type Json, recordOr, textOr } from "@context-lab/formats";
import { formatOf } from "./log-providers.ts";
import type { SessionRecord } from "./log-records.ts";
import {
  childOf,
  createdAt,
  fileBlock,
  reasoningBlocks,
  recordsIn,
  stopOf,
  textBlock,
  timeOf,
  usageOf,
} from "./log-records.ts";

// opencode sends these words in place of a part that has no text.
const ASKS_FOR_SUMMARY = "What did we do so far?";
const RAN_BY_USER = "The following tool was executed by the user";
const INTERRUPTED = "[Tool execution was interrupted]";

/** Parts that no model is sent. */
const UNSENT = new Set<unknown>(["step-start", "step-finish", "snapshot", "patch", "agent", "retry"]);
const SENT = new Set<unknown>(["text", "reasoning", "file", "tool", "compaction", "subtask"]);
const ABORTED = "MessageAbortedError";

interface Message {
  id: string;
  info: Json;
  parts: Json[];
}

function partOf({ parts }: Message, type: string): Json | undefined {
  return parts.find((part) => part.type === type);
}

function isSummary({ info }: Message): boolean {
  return info.role === "assistant" && info.summary === true && Boolean(info.finish) && !info.error;
}

function isFinished({ info, parts }: Message): boolean {
  if (recordOr(info.time).completed) return true;
  const runs = parts.some(({ state }) => /^(pending|running)$/.test(textOr(recordOr(state).status)));
  return Boolean(info.finish || info.error) && !runs;
}

/** How many messages will change no more. A step that another has followed is over, however it ended. */
function settledCount(messages: readonly Message[], follows: boolean): number {
  const at = messages.findLastIndex(({ info }) => info.role === "assistant");
  const step = messages[at];
  // A prompt's parts are written one by one, and a compaction's kept tail is written after its summary.
  const mayGrow = follows && step && isSummary(step) && at === messages.length - 1;
  if (step && (!isFinished(step) || mayGrow)) return step.info.summary === true ? Math.max(at - 1, 0) : at;
  const isLastWhole = messages.at(-1)?.parts.some(({ type }) => type !== "compaction");
  if (follows) return at + 1;
  return isLastWhole ? messages.length : Math.max(at + 1, messages.length - 1);
}

/** The text of an attached text file or folder is in a synthetic part of its own. */
function userBlocks(part: Json): Json[] {
  if (part.type === "text") return part.ignored || !part.text ? [] : [textBlock(part.text)];
  if (part.type === "compaction") return [textBlock(ASKS_FOR_SUMMARY)];
  if (part.type === "subtask") return [textBlock(RAN_BY_USER)];
  const isMedia = part.type === "file" && part.mime !== "text/plain" && part.mime !== "application/x-directory";
  return isMedia ? [fileBlock(part.mime, part.url)] : [];
}

function isTyped({ type, synthetic }: Json): boolean {
  return !synthetic && (type === "text" || type === "file");
}

/** What a person typed is one prompt, and opencode's own parts stand before and after it. */
function userRecords({ id, info, parts }: Message, isRepeat: boolean): SessionRecord[] {
  const sent = parts.filter((part) => userBlocks(part).length > 0);
  const first = isRepeat ? -1 : sent.findIndex(isTyped);
  const before = first < 0 ? sent : sent.slice(0, first);
  const rest = sent.slice(before.length);
  const recordOf = (type: "prompt" | "injected", own: Json[]): SessionRecord[] =>
    own.length > 0 ? [{ type, id, timestamp: createdAt(info), content: own.flatMap(userBlocks) }] : [];
  const after = rest.filter((part) => !isTyped(part));
  return [...recordOf("injected", before), ...recordOf("prompt", rest.filter(isTyped)), ...recordOf("injected", after)];
}

function replyBlocks(part: Json): Json[] {
  if (part.type === "text") return part.text ? [textBlock(part.text)] : [];
  if (part.type === "reasoning") return reasoningBlocks(part.text, recordOr(Object.values(recordOr(part.metadata))[0]));
  if (part.type !== "tool") return [];
  return [
    { type: "tool_use", id: textOr(part.callID), name: textOr(part.tool), input: recordOr(recordOr(part.state).input) },
  ];
}

function resultRecord(step: string, part: Json): SessionRecord {
  const state = recordOr(part.state);
  const metadata = recordOr(state.metadata);
  const partial = state.status === "error" && metadata.interrupted === true ? metadata.output : undefined;
  const output = state.status === "completed" ? textOr(state.output) : partial;
  const failed = typeof output !== "string";
  const text = failed ? textOr(state.error) || INTERRUPTED : output;
  const files = recordsIn(state.attachments).map(({ mime, url }) => fileBlock(mime, url));
  return {
    type: "result",
    step,
    timestamp: timeOf(recordOr(state.time).end),
    block: {
      type: "tool_result",
      tool_use_id: textOr(part.callID),
      is_error: failed,
      content: [textBlock(text), ...files],
    },
    child: childOf(metadata),
    outputPath: textOr(metadata.outputPath),
  };
}

function endingOf({ finish, error }: Json): Stop {
  const { name, data } = recordOr(error);
  if (!error || name === ABORTED) return stopOf(finish);
  if (name === "MessageOutputLengthError") return { stop: "length" };
  if (finish === "content-filter") return { stop: "refusal" };
  return { stop: "error", stopDetail: textOr(recordOr(data).message) || textOr(name) };
}

/** Older versions keep all the calls of a turn in one message. */
function stepsOf(parts: readonly Json[]): Json[][] {
  const steps: Json[][] = [[]];
  for (const part of parts) {
    if (part.type === "step-start" && steps.at(-1)?.some(({ type }) => type === "step-finish")) steps.push([]);
    steps.at(-1)?.push(part);
  }
  return steps;
}

function assistantRecords({ id, info, parts }: Message, isCall: boolean): SessionRecord[] {
  const saysSomething = parts.some(({ type }) => type !== "step-start" && type !== "reasoning");
  const isDropped = Boolean(info.error) && !(recordOr(info.error).name === ABORTED && saysSomething);
  if (!isCall && isDropped) return [];
  const steps = stepsOf(parts);
  const records = steps.flatMap((own, at): SessionRecord[] => {
    const end = own.find(({ type }) => type === "step-finish");
    const step: SessionRecord = {
      type: "step",
      id: at === 0 ? id : `${id} ${at}`,
      timestamp: createdAt(info),
      model: isCall ? textOr(info.modelID) || "unknown" : null,
      format: formatOf(
        info.providerID,
        info.modelID,
        own.map(({ metadata }) => metadata),
      ),
      content: own.flatMap(replyBlocks),
      usage: usageOf(steps.length > 1 ? end?.tokens : info.tokens),
      stop: at < steps.length - 1 ? stopOf(end?.reason) : endingOf(info),
    };
    return [step, ...own.filter(({ type }) => type === "tool").map((part) => resultRecord(id, part))];
  });
  const { stop, stopDetail = "" } = endingOf(info);
  if (stop === "error") records.push({ type: "failed", error: stopDetail });
  if (recordOr(info.error).name === ABORTED) records.push({ type: "aborted" });
  const hasContent = parts.some((part) => replyBlocks(part).length > 0);
  return isDropped && hasContent ? [...records, { type: "dropped", from: id }] : records;
}

function compactionRecord(request: Message, summary: Message): SessionRecord {
  const usage = usageOf(summary.info.tokens);
  return {
    type: "compaction",
    id: request.id,
    timestamp: createdAt(summary.info),
    content: [
      ...request.parts.flatMap(userBlocks),
      ...summary.parts.filter(({ type }) => type === "text").flatMap(replyBlocks),
    ],
    keptFrom: textOr(partOf(request, "compaction")?.tail_start_id),
    ...(usage && { call: { model: textOr(summary.info.modelID) || "unknown", usage } }),
  };
}

/** The results that opencode has pruned, each with the time from which it sent a placeholder. */
function clearings({ id, parts }: Message): { time: number; record: SessionRecord }[] {
  return parts.flatMap(({ state, callID }) => {
    const time = recordOr(recordOr(state).time).compacted;
    if (typeof time !== "number") return [];
    return [{ time, record: { type: "cleared", step: id, call: textOr(callID), timestamp: timeOf(time) } }];
  });
}

function firstTyped(message: Message | undefined): unknown {
  return message?.parts.find(isTyped)?.text;
}

/** The records of messages of the first generation, each `{info, parts}`. `isBusy` says that some are left for later. */
export function firstGeneration(
  list: readonly Json[],
  follows: boolean,
): { records: SessionRecord[]; isBusy: boolean } {
  const all = list.map(({ info, parts }) => ({
    id: textOr(recordOr(info).id),
    info: recordOr(info),
    parts: recordsIn(parts),
  }));
  const messages = all.slice(0, settledCount(all, follows));
  const byId = new Map(messages.map((message) => [message.id, message]));
  const summarised = new Set(messages.filter(isSummary).map(({ info }) => info.parentID));
  const records: SessionRecord[] = [];
  let toClear: ReturnType<typeof clearings> = [];
  let prompt: Message | undefined;
  let hasOverflowed = false;
  for (const message of messages) {
    const { id, info, parts } = message;
    const parent = byId.get(textOr(info.parentID));
    for (const { type } of parts)
      if (!SENT.has(type) && !UNSENT.has(type))
        records.push({ type: "unread", what: `a part of type “${textOr(type)}”` });

    if (info.role === "user") {
      // After a request that was too large, opencode sends the last prompt again by itself.
      const isRepeat = hasOverflowed && firstTyped(message) === firstTyped(prompt);
      if (!summarised.has(id)) records.push(...userRecords(message, isRepeat));
      if (parts.some(isTyped)) prompt = message;
      hasOverflowed = false;
    } else if (info.role !== "assistant")
      records.push({ type: "unread", what: `a message of role “${textOr(info.role)}”` });
    else if (isSummary(message)) {
      records.push(compactionRecord(parent ?? { id, info, parts: [] }, message));
      hasOverflowed = Boolean(parent && partOf(parent, "compaction")?.overflow && partOf(parent, "compaction")?.auto);
    } else {
      const began = Number(recordOr(info.time).created);
      for (const { time, record } of toClear) if (time <= began) records.push(record);
      toClear = [...toClear.filter(({ time }) => !(time <= began)), ...clearings(message)];
      const wasRunByUser =
        !partOf(message, "step-start") &&
        partOf(message, "tool") &&
        parent?.parts.some(({ type, text }) => type === "subtask" || text === RAN_BY_USER);
      records.push(...assistantRecords(message, !wasRunByUser && info.summary !== true));
    }
  }
  return { records, isBusy: messages.length < all.length };
}
