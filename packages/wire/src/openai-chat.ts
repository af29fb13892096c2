import { type Block, type BlockOf, isRecord, roleOf, unlabelResult } from "@context-lab/core";
import type { Codec, Json, WireMessage, WireRequest } from "./codec.ts";
import { ofKind, openaiError, openaiUsage, toolDefinition, toolResult } from "./content.ts";
import { contentAt, eachAt, misshapen, objectAt, recordOr, stringAt, unknownRole } from "./fields.ts";
import { badToolName, brokenPairing } from "./pairing.ts";
import { chatStream } from "./streams/openai-chat.ts";

const FORMAT = "openai-chat";
const ROLES = new Map<unknown, WireMessage["role"]>([
  ["system", "system"],
  ["developer", "system"],
  ["user", "user"],
  ["tool", "user"],
  ["function", "user"],
  ["assistant", "model"],
]);

type Message = { role: string; content: string | Json[] | null; tool_calls?: Json[]; tool_call_id?: string };

function writeCall({ id, name, arguments: text }: BlockOf<"tool-call">): Json {
  return { id, type: "function", function: { name, arguments: text } };
}

/** Each block is a message of its own, but for calls, which join the model's message before them. */
function appendBlock(messages: Message[], block: Block): void {
  const role = roleOf(block) === "model" ? "assistant" : roleOf(block);
  switch (block.kind) {
    case "tool-definition":
      return;
    case "system":
    case "user":
    case "model":
      messages.push({ role, content: block.text });
      return;
    case "image":
      messages.push({ role, content: [{ type: "image_url", image_url: { url: block.url } }] });
      return;
    case "reasoning":
    case "opaque":
      messages.push({ role, content: [block.native.value] });
      return;
    case "tool-result":
      messages.push({ role: "tool", tool_call_id: block.id, content: block.text });
      return;
    case "tool-call": {
      const last = messages.at(-1);
      if (last?.role === role) last.tool_calls = [...(last.tool_calls ?? []), writeCall(block)];
      else messages.push({ role, content: null, tool_calls: [writeCall(block)] });
      return;
    }
    default:
      block satisfies never;
  }
}

function readPart(part: Json, path: string, role: WireMessage["role"]): Block {
  if (part.type === "text") return { kind: role, text: stringAt(part.text, `${path}.text`) };
  if (part.type === "image_url") {
    const url = isRecord(part.image_url) ? part.image_url.url : part.image_url;
    return { kind: "image", url: stringAt(url, `${path}.image_url.url`) };
  }
  return { kind: "opaque", role: role === "model" ? role : "user", native: { format: FORMAT, value: part } };
}

function readCall(call: Json, path: string): Block {
  const key = call.type === "custom" ? "custom" : "function";
  const target = objectAt(call[key], `${path}.${key}`);
  return {
    kind: "tool-call",
    id: stringAt(call.id, `${path}.id`),
    name: stringAt(target.name, `${path}.${key}.name`),
    arguments: stringAt(target.arguments ?? target.input, `${path}.${key}.arguments`),
  };
}

function readMessage(message: Json, path: string): WireMessage {
  const role = ROLES.get(message.role);
  if (!role) throw unknownRole(path, message.role, "system, developer, user, assistant or tool");
  // The older form of a call has no id, so its name stands for one.
  const { function_call: older } = message;
  const listed = message.tool_calls ?? (isRecord(older) ? [{ id: older.name, function: older }] : null);
  const calls = eachAt(listed, `${path}.tool_calls`, readCall);
  const said = calls.length > 0 && message.content === "" ? null : (message.content ?? message.refusal);
  const content = contentAt(said, `${path}.content`, (part, at) => readPart(part, at, role));
  if (message.role !== "tool" && message.role !== "function") return { role, blocks: [...content, ...calls] };
  const result = toolResult(
    stringAt(message.role === "tool" ? message.tool_call_id : message.name, `${path}.tool_call_id`),
    true,
    content,
  );
  return { role, blocks: [{ ...result, ok: !unlabelResult(result.text).failed }] };
}

function refusal(_body: Json, { tools, messages }: WireRequest): string | null {
  if (messages.length === 0) return "messages must not be empty";
  const empty = messages.findIndex(({ blocks }) => blocks.length === 0);
  if (empty >= 0) return `messages[${empty}]: content is required unless the message holds a call`;
  return badToolName(tools) ?? brokenPairing(messages, false);
}

export const openaiChat: Codec = {
  format: FORMAT,
  dialect: {
    natives: [FORMAT],
    uniqueCallIds: false,
    callIdPattern: /^[\x21-\x7e]+$/,
    objectArguments: false,
    imagesInResults: false,
    systemInMessages: true,
    // Explicit breakpoints exist only on the newest models, and compatible servers do not know them.
    cacheMarkers: false,
    userAtEnds: false,
  },
  path: "/v1/chat/completions",
  list: "messages",
  // Compatible servers return reasoning in these, and some clients send it back.
  reasoningMembers: ["reasoning_content", "reasoning", "reasoning_details"],
  stream: chatStream,

  writeRequest(model, blocks) {
    const messages: Message[] = [];
    for (const block of blocks) appendBlock(messages, block);
    const tools = ofKind(blocks, "tool-definition").map(({ name, description, schema }) => ({
      type: "function",
      function: { name, description, parameters: schema },
    }));
    return { model, ...(tools.length > 0 && { tools }), messages };
  },

  readRequest: (body) => ({
    system: [],
    tools: eachAt(body.tools, "tools", (tool, path) => {
      const target = [tool.function, tool.custom].find(isRecord) ?? tool;
      return toolDefinition(target, target.parameters, path);
    }),
    messages: eachAt(body.messages, "messages", readMessage),
  }),

  readMessage,
  markedBlocks: () => null,
  refusal,

  writeReply(id, model, { blocks, usage }) {
    const calls = ofKind(blocks, "tool-call").map(writeCall);
    const texts = ofKind(blocks, "model").map(({ text }) => text);
    const content = texts.length > 0 ? texts.join("\n") : null;
    const message = { role: "assistant", content, ...(calls.length > 0 && { tool_calls: calls }) };
    return {
      id: `chatcmpl-${id}`,
      object: "chat.completion",
      created: 0,
      model,
      choices: [{ index: 0, message, finish_reason: calls.length > 0 ? "tool_calls" : "stop" }],
      ...(usage && {
        usage: {
          prompt_tokens: usage.input,
          completion_tokens: usage.output,
          total_tokens: usage.input + usage.output,
          ...(usage.cacheRead !== null && {
            prompt_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWritten },
          }),
        },
      }),
    };
  },

  readReply(body) {
    const [message] = eachAt(body.choices, "choices", (choice, path) =>
      readMessage(objectAt(choice.message, `${path}.message`), `${path}.message`),
    );
    if (!message) throw misshapen("choices[0]", "an object", message);
    const { prompt_tokens: input, completion_tokens: output, prompt_tokens_details: details } = recordOr(body.usage);
    return { blocks: message.blocks, usage: openaiUsage(input, output, details) };
  },

  writeError: openaiError,
};
