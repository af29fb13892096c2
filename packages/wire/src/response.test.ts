import { FORMATS, toBytes } from "@context-lab/core";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { seeded } from "../../core/test/seeded.ts";
import { CODECS, decodeReply, jsonBytes, judgeResponse } from "./index.ts";

const USAGE = { input: 30, output: 7, cacheRead: 10, cacheWritten: 5 };
const ASKED = { stream_options: { include_usage: true } };
const said = (text) => ({ kind: "model", text });
const call = (id, input) => ({ kind: "tool-call", id, name: "locate", arguments: JSON.stringify({ input }) });
const sse = (...events) => events.map((data) => `data: ${data.at ? data : JSON.stringify(data)}\n\n`).join("");
const judge = (format, text, status = 200) => judgeResponse(format, status, toBytes(text));
const streamOf = (format, blocks) =>
  CODECS[format].stream.write(CODECS[format].writeReply("1", "small-1", { blocks, usage: USAGE }), ASKED);

const ERRORS = {
  "anthropic-messages": { type: "error", error: { type: "overloaded_error", message: "Overloaded" } },
  "openai-chat": { error: { message: "Overloaded" } },
  "openai-responses": { type: "error", code: "server_error", message: "Overloaded" },
};

describe.each(FORMATS)("%s", (format) => {
  test("a reply reads the same whole or streamed, with any line ending and with comments", () => {
    const text = fc.string({ unit: "grapheme", minLength: 1 });
    fc.assert(
      fc.property(text, fc.array(text, { maxLength: 3 }), fc.constantFrom("\n", "\r\n", "\r"), (words, inputs, end) => {
        const blocks = [said(words), ...inputs.map((input, index) => call(`c${index}`, input))];
        const whole = jsonBytes(CODECS[format].writeReply("1", "small-1", { blocks, usage: USAGE }));
        const stream = `\ufeff: hello\n\n${streamOf(format, blocks).join(": ping\n\n")}`.replaceAll("\n", end);
        for (const bytes of [whole, toBytes(stream)])
          expect(judgeResponse(format, 200, bytes)).toMatchObject({ verdict: "answered", blocks, usage: USAGE });
      }),
      seeded(40),
    );
  });

  test("a stream that is cut anywhere is never taken for a shorter answer", () => {
    const blocks = [said("On the shelf."), call("c0", "tea")];
    const stream = streamOf(format, blocks).join("");
    for (let end = 0; end < stream.length; end += 7) {
      const judged = judge(format, stream.slice(0, end));
      expect(judged).toMatchObject(judged.verdict === "answered" ? { blocks } : { verdict: "cut", blocks: [] });
    }
  });

  test("a cut stream still shows the text that had arrived, and an error after it fails the call", () => {
    const events = streamOf(format, [said("one two three")]);
    const begun = events
      .slice(
        0,
        events.findIndex((event) => event.includes("three")),
      )
      .join("");
    expect(decodeReply(format, toBytes(begun)).blocks).toEqual([said("one two ")]);
    expect(judge(format, begun + sse(ERRORS[format]))).toMatchObject({
      verdict: "errored",
      text: "The model failed after it had begun to answer: Overloaded",
    });
  });

  test.each([
    [429, '{"error":{"message":"Slow down."}}', "refused", "(429): Slow down."],
    [404, '{"error":"no such model"}', "refused", "no such model"],
    [502, "Bad gateway", "refused", "Bad gateway"],
    [500, "", "refused", "it gave no reason"],
    [200, '{"error":{"message":"Out of credit."}}', "errored", "Out of credit."],
    [200, "<html>", "unreadable", "not JSON"],
    [200, "{}", "unreadable", `not in the form of ${format}`],
  ])("%i %s is %s", (status, body, verdict, text) => {
    expect(judge(format, body, status)).toMatchObject({ verdict, text: expect.stringContaining(text) });
  });
});

test("Anthropic's deltas make up thinking and calls, and its usage is cumulative", () => {
  const start = (index, block) => ({ type: "content_block_start", index, content_block: block });
  const delta = (index, change) => ({ type: "content_block_delta", index, delta: change });
  const stream = sse(
    { type: "message_start", message: { content: [], usage: { input_tokens: 9, output_tokens: 1 } } },
    start(0, { type: "thinking", thinking: "", signature: "" }),
    delta(0, { type: "thinking_delta", thinking: "Hm." }),
    delta(0, { type: "signature_delta", signature: "signed" }),
    start(1, { type: "tool_use", id: "c0", name: "locate", input: {} }),
    ...['{"inp', 'ut": "tea"}'].map((part) => delta(1, { type: "input_json_delta", partial_json: part })),
    start(2, { type: "tool_use", id: "c1", name: "locate", input: {} }),
    delta(2, { type: "input_json_delta", partial_json: "" }),
    { type: "message_delta", delta: {}, usage: { input_tokens: null, output_tokens: 4 } },
    { type: "message_stop" },
  );
  expect(judge("anthropic-messages", stream)).toMatchObject({
    blocks: [{ text: "Hm.", native: { value: { signature: "signed" } } }, call("c0", "tea"), call("c1", undefined)],
    usage: { input: 9, output: 4 },
  });
});

describe("Chat streams from compatible servers", () => {
  const chunk = (delta, more = {}) => ({ choices: [{ delta }], ...more });
  const fragment = (index, id, input) =>
    chunk({ tool_calls: [{ index, id, function: { name: id && "locate", arguments: input } }] });
  const [open, tea, jam] = ['{"input":', '"tea"}', '"jam"}'];

  test.each([
    [
      "interleaved",
      [
        [0, "a", open],
        [1, "b", open],
        [0, undefined, tea],
        [1, undefined, jam],
      ],
    ],
    [
      "all at index 0",
      [
        [0, "a", open + tea],
        [0, "b", open + jam],
      ],
    ],
    [
      "without an index",
      [
        [undefined, "a", open],
        [undefined, undefined, tea],
        [undefined, "b", open + jam],
      ],
    ],
  ])("calls may be %s, and end without a reason", (_, fragments) => {
    const stream = sse(...fragments.map((each) => fragment(...each)), "[DONE]");
    expect(judge("openai-chat", stream).blocks).toEqual([call("a", "tea"), call("b", "jam")]);
  });

  test("usage in every chunk does not end a stream", () => {
    expect(judge("openai-chat", sse(chunk({ content: "One" }, { usage: { prompt_tokens: 3 } }))).verdict).toBe("cut");
  });
});

describe("Responses streams", () => {
  const reasoning = { type: "reasoning", id: "rs_1", summary: [] };

  test.each([[[]], [[reasoning]]])("encrypted reasoning comes from its `done` event (%j)", (output) => {
    const item = { ...reasoning, encrypted_content: "sealed" };
    const stream = sse(
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { output } },
    );
    expect(judge("openai-responses", stream).blocks).toMatchObject([{ native: { value: item } }]);
  });

  test.each([
    ["response.failed", { error: { message: "No." } }, "errored"],
    ["response.failed", { error: null }, "errored"],
    ["response.incomplete", { incomplete_details: { reason: "max_output_tokens" } }, "answered"],
  ])("%s with %j is %s", (type, response, verdict) => {
    expect(judge("openai-responses", sse({ type, response })).verdict).toBe(verdict);
  });
});
