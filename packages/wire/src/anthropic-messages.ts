import { type Block, isRecord, orphanServerResults, roleOf, serverCallOf, type Usage } from "@context-lab/core";
import type { Codec, Json, WireMessage, WireRequest } from "./codec.ts";
import { inCacheOrder, ofKind, pointersIn, toolDefinition, toolResult } from "./content.ts";
import {
  contentAt,
  countOrNull,
  eachAt,
  misshapen,
  objectAt,
  recordOr,
  recordsIn,
  stringAt,
  textOr,
  unknownRole,
} from "./fields.ts";
import { badToolName, brokenPairing } from "./pairing.ts";
import { anthropicStream } from "./streams/anthropic-messages.ts";

const FORMAT = "anthropic-messages";
const MAX_TOKENS = 4096;
const MAX_MARKERS = 4;
const CALL_ID = /^[\w-]+$/;
const ROLES = new Map<unknown, WireMessage["role"]>([
  ["user", "user"],
  ["assistant", "model"],
  ["system", "system"],
]);

function writeImage(url: string): Json {
  const head = /^data:([^;,]+);base64,/.exec(url);
  const source = head ? { type: "base64", media_type: head[1], data: url.slice(head[0].length) } : { type: "url", url };
  return { type: "image", source };
}

function writeBlock(block: Block): Json {
  switch (block.kind) {
    case "system":
    case "user":
    case "model":
      return { type: "text", text: block.text };
    case "tool-definition":
      return { name: block.name, description: block.description, input_schema: block.schema };
    case "image":
      return writeImage(block.url);
    case "reasoning":
    case "opaque":
      return block.native.value;
    case "tool-call":
      return { type: "tool_use", id: block.id, name: block.name, input: JSON.parse(block.arguments) };
    case "tool-result": {
      const text = block.text.trim() === "" ? [] : [{ type: "text", text: block.text }];
      const content = block.images.length === 0 ? block.text : [...text, ...block.images.map(writeImage)];
      return { type: "tool_result", tool_use_id: block.id, content, ...(!block.ok && { is_error: true }) };
    }
  }
}

function imageUrl(source: unknown): string | null {
  if (!isRecord(source)) return null;
  const { type, media_type: media, data } = source;
  if (type === "base64") return typeof data === "string" ? `data:${textOr(media)};base64,${data}` : null;
  return typeof source.url === "string" ? source.url : null;
}

function readBlock(part: Json, path: string, role: WireMessage["role"]): Block {
  const { cache_control: _marker, ...value } = part;
  const native = { format: FORMAT, value } as const;
  const url = part.type === "image" ? imageUrl(part.source) : null;
  if (url !== null) return { kind: "image", url };
  switch (part.type) {
    case "text":
      return { kind: role, text: stringAt(part.text, `${path}.text`) };
    case "thinking":
    case "redacted_thinking":
      return { kind: "reasoning", text: typeof part.thinking === "string" ? part.thinking : "", native };
    case "tool_use":
      return {
        kind: "tool-call",
        id: stringAt(part.id, `${path}.id`),
        name: stringAt(part.name, `${path}.name`),
        arguments: JSON.stringify(objectAt(part.input, `${path}.input`)),
      };
    case "tool_result": {
      const content = readContent(part.content, `${path}.content`, "user");
      return toolResult(stringAt(part.tool_use_id, `${path}.tool_use_id`), part.is_error !== true, content);
    }
    default:
      return { kind: "opaque", role: role === "model" ? role : "user", native };
  }
}

function readContent(content: unknown, path: string, role: WireMessage["role"]): Block[] {
  return contentAt(content, path, (part, at) => readBlock(part, at, role));
}

function readMessage(message: Json, path: string): WireMessage {
  const role = ROLES.get(message.role);
  if (!role) throw unknownRole(path, message.role, "user, assistant or system");
  return { role, blocks: readContent(message.content, `${path}.content`, role) };
}

function badMessage(messages: readonly WireMessage[]): string | null {
  const ids = new Set<string>();
  for (const [index, { role, blocks }] of messages.entries()) {
    const at = `messages[${index}]`;
    if (blocks.length === 0 && role !== "system") return `${at}: content must not be empty`;
    const previous = messages[index - 1];
    const followsModel = previous?.role === "model" && serverCallOf(previous.blocks.at(-1)) === undefined;
    if (role === "system" && (followsModel || messages[index + 1]?.role === "user")) {
      return `${at}: a system message must follow a user turn, and be last or precede an assistant turn`;
    }
    for (const block of blocks) {
      if (block.kind === role && block.text.trim() === "") return `${at}: a text block must not be blank`;
      if (block.kind !== "tool-call") continue;
      if (!CALL_ID.test(block.id)) return `${at}: a call id may hold only letters, digits, _ and -`;
      if (ids.has(block.id)) return `${at}: the call id ${block.id} is used twice`;
      ids.add(block.id);
    }
  }
  return null;
}

/** A marker at the top level stands for one on the last block. */
function markedBlocks(body: Json, request: WireRequest): Block[] {
  const marks = (content: unknown): boolean[] =>
    contentAt(
      content,
      "",
      (part) => isRecord(part.cache_control) || recordsIn(part.content).some((inner) => inner.cache_control),
    );
  const marked = [
    ...marks(body.tools),
    ...marks(body.system),
    ...eachAt(body.messages, "", ({ content }) => marks(content)).flat(),
  ];
  const blocks = inCacheOrder(request);
  return blocks.filter((_, index) => marked[index] || (isRecord(body.cache_control) && index === blocks.length - 1));
}

function refusal(body: Json, request: WireRequest): string | null {
  const { system, tools, messages } = request;
  const marked = markedBlocks(body, request);
  if (marked.length > MAX_MARKERS) return `at most ${MAX_MARKERS} blocks may have cache_control`;
  if (typeof body.max_tokens !== "number") return "max_tokens is required";
  if (messages[0]?.role !== "user") return "messages[0]: the first message must be the user's";
  if (messages.at(-1)?.role === "model") return "messages: the last message must not be the assistant's";
  if (Array.isArray(body.system) && ofKind(system, "system").some(({ text }) => text.trim() === "")) {
    return "system: a text block must not be blank";
  }
  const [orphan] = orphanServerResults(messages.flatMap(({ blocks }) => blocks));
  if (orphan) return `messages: the server tool result ${textOr(serverCallOf(orphan))} has no server call before it`;
  return badToolName(tools) ?? badMessage(messages) ?? brokenPairing(messages, true);
}

/** This format's `input_tokens` leaves out what was read from or written to the cache, and what a compaction took. */
function readUsage(usage: unknown): Usage | null {
  if (!isRecord(usage) || countOrNull(usage.input_tokens) === null) return null;
  const billed = [usage, ...recordsIn(usage.iterations).filter(({ type }) => type === "compaction")];
  const total = (name: string): number | null =>
    countOrNull(usage[name]) === null ? null : billed.reduce((sum, each) => sum + (countOrNull(each[name]) ?? 0), 0);
  const [cacheRead, cacheWritten] = [total("cache_read_input_tokens"), total("cache_creation_input_tokens")];
  const input = (total("input_tokens") ?? 0) + (cacheRead ?? 0) + (cacheWritten ?? 0);
  return { input, output: total("output_tokens") ?? 0, cacheRead, cacheWritten };
}

export const anthropicMessages: Codec = {
  format: FORMAT,
  dialect: {
    natives: [FORMAT],
    uniqueCallIds: true,
    callIdPattern: CALL_ID,
    objectArguments: true,
    imagesInResults: true,
    systemInMessages: false,
    cacheMarkers: true,
    userAtEnds: true,
    reasoningRefusal: () => "thinking is bound to all that came before it, and the live view before it is gone",
  },
  path: "/v1/messages",
  list: "messages",
  reasoningMembers: [],
  stream: anthropicStream,

  writeRequest(model, blocks, markers) {
    const system: Json[] = [];
    const tools: Json[] = [];
    const messages: { role: string; content: Json[] }[] = [];
    for (const [index, block] of blocks.entries()) {
      const written = {
        ...writeBlock(block),
        ...(markers.includes(index) && { cache_control: { type: "ephemeral" } }),
      };
      const role = roleOf(block) === "model" ? "assistant" : "user";
      const last = messages.at(-1);
      if (block.kind === "system") system.push(written);
      else if (block.kind === "tool-definition") tools.push(written);
      else if (last?.role === role) last.content.push(written);
      else messages.push({ role, content: [written] });
    }
    return {
      model,
      max_tokens: MAX_TOKENS,
      ...(system.length > 0 && { system }),
      ...(tools.length > 0 && { tools }),
      messages,
    };
  },

  readRequest: (body) => ({
    system: readContent(body.system, "system", "system"),
    tools: eachAt(body.tools, "tools", (tool, path) => toolDefinition(tool, tool.input_schema, path)),
    messages: eachAt(body.messages, "messages", readMessage),
    pointers: recordOr(body.thread).type === "continue" ? pointersIn(FORMAT, body, ["thread"]) : [],
  }),

  readMessage,
  markedBlocks,
  refusal,

  writeReply: (id, model, { blocks, usage }) => ({
    id: `msg_${id}`,
    type: "message",
    role: "assistant",
    model,
    content: blocks.map(writeBlock),
    stop_reason: ofKind(blocks, "tool-call").length > 0 ? "tool_use" : "end_turn",
    stop_sequence: null,
    ...(usage && {
      usage: {
        input_tokens: usage.input - (usage.cacheRead ?? 0) - (usage.cacheWritten ?? 0),
        cache_read_input_tokens: usage.cacheRead,
        cache_creation_input_tokens: usage.cacheWritten,
        output_tokens: usage.output,
      },
    }),
  }),

  readReply(body) {
    if (!Array.isArray(body.content)) throw misshapen("content", "a list", body.content);
    return { blocks: readContent(body.content, "content", "model"), usage: readUsage(body.usage) };
  },

  writeError: (message, type = "invalid_request_error") => ({ type: "error", error: { type, message } }),
};
