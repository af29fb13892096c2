import { type Block, type BlockOf, isRecord, roleOf, unlabelResult } from "@context-lab/core";
import type { Codec, Json, WireMessage, WireRequest } from "./codec.ts";
import { ofKind, openaiError, openaiUsage, pointersIn, toolDefinition, toolResult } from "./content.ts";
import { contentAt, eachAt, misshapen, recordOr, recordsIn, stringAt, textOr, unknownRole } from "./fields.ts";
import { badToolName } from "./pairing.ts";
import { responsesStream } from "./streams/openai-responses.ts";

const FORMAT = "openai-responses";
const ROLES = new Map<unknown, WireMessage["role"]>([
  ["system", "system"],
  ["developer", "system"],
  ["user", "user"],
  ["assistant", "model"],
]);
/** Items that neither the model wrote nor a tool returned. */
const USER_ITEMS = new Set(["item_reference", "compaction", "mcp_approval_response"]);

function inputImage(url: string): Json {
  return { type: "input_image", image_url: url, detail: "auto" };
}

function writeItem(block: Block): Json[] {
  switch (block.kind) {
    case "tool-definition":
      return [];
    case "system":
    case "user":
      return [{ role: block.kind, content: block.text }];
    case "model":
      return [{ role: "assistant", content: block.text }];
    case "image":
      return [{ role: "user", content: [inputImage(block.url)] }];
    case "reasoning":
    case "opaque": {
      const { value } = block.native;
      return [textOr(value.type).startsWith("input_") ? { role: "user", content: [value] } : value];
    }
    case "tool-call":
      return [{ type: "function_call", call_id: block.id, name: block.name, arguments: block.arguments }];
    case "tool-result": {
      const text = block.text === "" ? [] : [{ type: "input_text", text: block.text }];
      const output = block.images.length === 0 ? block.text : [...text, ...block.images.map(inputImage)];
      return [{ type: "function_call_output", call_id: block.id, output }];
    }
  }
}

function opaque(value: Json, role: WireMessage["role"]): Block {
  return { kind: "opaque", role: role === "model" ? role : "user", native: { format: FORMAT, value } };
}

function readContent(content: unknown, path: string, role: WireMessage["role"]): Block[] {
  return contentAt(content, path, (part, at): Block => {
    if (/^(input_|output_)?text$/.test(textOr(part.type)))
      return { kind: role, text: stringAt(part.text, `${at}.text`) };
    if (part.type === "refusal") return { kind: role, text: textOr(part.refusal) };
    return part.type === "input_image" && typeof part.image_url === "string"
      ? { kind: "image", url: part.image_url }
      : opaque(part, role);
  });
}

/** A namespace only groups tools, so its members are listed under dotted names. */
function readTools(tools: unknown, path: string): BlockOf<"tool-definition">[] {
  return eachAt(tools, path, (tool, at) =>
    tool.type === "namespace"
      ? readTools(tool.tools, `${at}.tools`).map((member) => ({
          ...member,
          name: `${textOr(tool.name)}.${member.name}`,
        }))
      : [toolDefinition({ name: tool.server_label, ...tool }, tool.parameters ?? tool.format, at)],
  ).flat();
}

/** Besides functions there are custom tools, shells, patches and computers, each with its own member for the input. */
function readCall(item: Json, id: string): Block {
  const input = item.arguments ?? item.input ?? item.action ?? item.actions ?? item.operation ?? {};
  const name = textOr(item.name) || textOr(item.type).replace(/_call$/, "");
  return { kind: "tool-call", id, name, arguments: typeof input === "string" ? input : JSON.stringify(input) };
}

function readOutput({ output = "" }: Json, id: string, path: string): Block {
  const content = readContent(isRecord(output) ? [output] : output, `${path}.output`, "user");
  const result = toolResult(id, true, content);
  return { ...result, ok: !unlabelResult(result.text).failed };
}

/** `type` is optional on a message and on a reference. */
export function itemType(item: Json): string {
  return textOr(item.type) || ("role" in item || !("id" in item) ? "message" : "item_reference");
}

function readItem(item: Json, path: string): WireMessage {
  const type = itemType(item);
  if (type === "message") {
    const role = ROLES.get(item.role);
    if (!role) throw unknownRole(path, item.role, "system, developer, user or assistant");
    return { role, blocks: readContent(item.content, `${path}.content`, role) };
  }
  if (type === "additional_tools") return { role: "system", blocks: readTools(item.tools, `${path}.tools`) };
  if (type === "reasoning") {
    const text = [...recordsIn(item.summary), ...recordsIn(item.content)].map((part) => textOr(part.text)).join("\n");
    return { role: "model", blocks: [{ kind: "reasoning", text, native: { format: FORMAT, value: item } }] };
  }
  const id = item.call_id;
  if (typeof id === "string" && type.endsWith("_output")) return { role: "user", blocks: [readOutput(item, id, path)] };
  if (typeof id === "string" && type.endsWith("_call")) return { role: "model", blocks: [readCall(item, id)] };
  const role = USER_ITEMS.has(type) ? "user" : "model";
  return { role, blocks: [opaque({ ...item, type }, role)] };
}

function refusal(_body: Json, { tools, messages }: WireRequest): string | null {
  if (messages.length === 0) return "input must not be empty";
  const open = new Set<string>();
  for (const [index, { blocks }] of messages.entries()) {
    const [block] = blocks;
    if (block?.kind === "tool-call") open.add(block.id);
    if (block?.kind === "tool-result" && !open.delete(block.id))
      return `input[${index}]: no tool call was found for the output with call_id ${block.id}`;
    const next = messages[index + 1]?.blocks[0];
    if (block?.kind === "reasoning" && (!next || roleOf(next) !== "model"))
      return `input[${index}]: a reasoning item needs the item that followed it`;
  }
  const [unanswered] = open;
  if (unanswered !== undefined) return `input: no tool output was found for the call ${unanswered}`;
  return badToolName(tools.filter(({ name }) => !name.includes(".")));
}

function writeOutput(block: Block, id: string): Json[] {
  if (block.kind === "tool-call")
    return writeItem(block).map((call) => ({ id: `fc_${id}`, status: "completed", ...call }));
  if (block.kind !== "model") return writeItem(block);
  const content = [{ type: "output_text", text: block.text, annotations: [] }];
  return [{ id: `msg_${id}`, type: "message", status: "completed", role: "assistant", content }];
}

export const openaiResponses: Codec = {
  format: FORMAT,
  dialect: {
    natives: [FORMAT],
    uniqueCallIds: true,
    callIdPattern: /^[\x21-\x7e]{1,64}$/,
    objectArguments: false,
    imagesInResults: true,
    systemInMessages: true,
    cacheMarkers: false,
    userAtEnds: false,
    reasoningRefusal: ({ value }) =>
      value.encrypted_content
        ? null
        : "reasoning without its encrypted content cannot be sent to a provider that stores nothing",
  },
  path: "/v1/responses",
  list: "input",
  // An item that keeps its id needs the reasoning item that came with it.
  reasoningMembers: ["id"],
  stream: responsesStream,

  // Instructions go as a leading message, since the newest models never cache the `instructions` member.
  writeRequest(model, blocks) {
    const tools = ofKind(blocks, "tool-definition").map(({ name, description, schema }) => ({
      type: "function",
      name,
      description,
      parameters: schema,
      strict: false,
    }));
    return { model, store: false, ...(tools.length > 0 && { tools }), input: blocks.flatMap(writeItem) };
  },

  readRequest: (body) => ({
    system: readContent(body.instructions, "instructions", "system"),
    tools: readTools(body.tools, "tools"),
    messages: eachAt(
      typeof body.input === "string" ? [{ role: "user", content: body.input }] : body.input,
      "input",
      readItem,
    ),
    pointers: pointersIn(FORMAT, body, ["prompt", "conversation", "previous_response_id"]),
  }),

  readMessage: readItem,
  markedBlocks: () => null,
  refusal,

  writeReply: (id, model, { blocks, usage }) => ({
    id: `resp_${id}`,
    object: "response",
    created_at: 0,
    status: "completed",
    error: null,
    incomplete_details: null,
    model,
    output: blocks.flatMap((block, index) => writeOutput(block, `${id}_${index}`)),
    ...(usage && {
      usage: {
        input_tokens: usage.input,
        input_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWritten },
        output_tokens: usage.output,
        output_tokens_details: { reasoning_tokens: 0 },
        total_tokens: usage.input + usage.output,
      },
    }),
  }),

  readReply(body) {
    if (!Array.isArray(body.output)) throw misshapen("output", "a list", body.output);
    const { input_tokens: input, output_tokens: output, input_tokens_details: details } = recordOr(body.usage);
    return {
      blocks: eachAt(body.output, "output", readItem).flatMap(({ blocks }) => blocks),
      usage: openaiUsage(input, output, details),
    };
  },

  writeError: openaiError,
};
