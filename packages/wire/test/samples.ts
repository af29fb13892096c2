import { calls, replyBody, requestBody, result, says, thinking, user } from "../../ingest/test/client-bodies.ts";

const IMAGE = "data:image/png;base64,AAAA";
const CALLING = thinking({ ...calls("a", "b"), text: "Looking for crème 🙂." }, "hm");

export const SCRIPT = [
  user("Where?"),
  CALLING,
  result("a"),
  result("b"),
  says("North."),
  user("Sure?", { marked: true }),
];

/** What the plain script has none of: images, server tools, pointers and older forms. */
const RARER = {
  "anthropic-messages": [
    {
      role: "assistant",
      content: [
        { type: "server_tool_use", id: "s", name: "web_search", input: { q: "tea" } },
        { type: "web_search_tool_result", tool_use_id: "s", content: [] },
        { type: "redacted_thinking", data: "sealed" },
      ],
    },
    { role: "user", content: [{ type: "image", source: { type: "base64", media_type: "image/png", data: "AAAA" } }] },
  ],
  "openai-chat": [
    { role: "assistant", content: null, refusal: "No.", function_call: { name: "count", arguments: "{}" } },
    { role: "function", name: "count", content: "12" },
    {
      role: "user",
      content: [
        { type: "image_url", image_url: { url: IMAGE } },
        { type: "file", file: { file_id: "f" } },
      ],
    },
  ],
  "openai-responses": [
    { type: "item_reference", id: "fc_a" },
    { type: "custom_tool_call", call_id: "c", name: "count", input: "all" },
    { type: "custom_tool_call_output", call_id: "c", output: [{ type: "input_text", text: "12" }] },
    { role: "user", content: [{ type: "input_image", image_url: IMAGE }] },
  ],
};

const USAGE = {
  "anthropic-messages": { input_tokens: 9, output_tokens: 2, cache_read_input_tokens: 3 },
  "openai-chat": { prompt_tokens: 9, completion_tokens: 2, prompt_tokens_details: { cached_tokens: 3 } },
  "openai-responses": { input_tokens: 9, output_tokens: 2, input_tokens_details: { cached_tokens: 3 } },
};

export function richRequest(format) {
  const body = requestBody(format, SCRIPT);
  (body.messages ?? body.input).push(...RARER[format]);
  return body;
}

export const richReply = (format) => ({ ...replyBody(format, CALLING), usage: USAGE[format] });
