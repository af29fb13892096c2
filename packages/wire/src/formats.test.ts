import { FORMATS, toBytes } from "@context-lab/core";
import { describe, expect, test } from "vitest";
import { admitRequest, jsonBytes } from "./index.ts";

const refusalOf = (format, messages, rest = {}) =>
  admitRequest(format, jsonBytes({ model: "m", max_tokens: 9, messages, ...rest })).reason;
const text = (text) => ({ type: "text", text });
const message =
  (role) =>
  (...content) => ({ role, content });
const [user, assistant, system] = ["user", "assistant", "system"].map(message);
const ask = user(text("hi"));
const answer = assistant(text("ok"));

describe("anthropic-messages", () => {
  const use = (id) => ({ type: "tool_use", id, name: "f", input: {} });
  const result = (id) => ({ type: "tool_result", tool_use_id: id, content: "r" });
  const search = { type: "server_tool_use", id: "s", name: "web_search", input: {} };
  const found = { type: "web_search_tool_result", tool_use_id: "s", content: [] };

  test.each([
    ["an unanswered call", [ask, assistant(use("a")), ask], /a has no result/],
    ["one of two calls unanswered", [ask, assistant(use("a"), use("b")), user(result("a"))], /b has no result/],
    ["a result that comes late", [ask, assistant(use("a")), ask, answer, user(result("a"))], /a has no result/],
    ["a result without a call", [ask, answer, user(result("a"))], /a has no call/],
    ["a result given twice", [ask, assistant(use("a")), user(result("a"), result("a"))], /a has no call/],
    ["text before a result", [ask, assistant(use("a")), user(text("x"), result("a"))], /a has no result/],
    ["a server tool's result without its call", [ask, assistant(found), ask], /s has no .*call/],
    ["a server tool's result before its call", [ask, assistant(found, search), ask], /s has no .*call/],
    ["an empty text block", [user(text(""))], /blank/],
    ["an empty message", [ask, assistant(), ask], /empty/],
    ["the assistant last", [ask, answer], /last message/],
    ["the assistant first", [answer, ask], /first message/],
    ["no message", [], /first message/],
    ["a system message after the assistant", [ask, answer, system(text("s"))], /system message/],
    ["a system message before the user", [ask, system(text("s")), ask], /system message/],
    [
      "a repeated call id",
      [ask, assistant(use("a")), user(result("a")), assistant(use("a")), user(result("a"))],
      /twice/,
    ],
    ["a call id with a dot", [ask, assistant(use("a.b")), user(result("a.b"))], /call id/],
  ])("invariant 5: the validator refuses %s", (_name, messages, reason) => {
    expect(refusalOf("anthropic-messages", messages)).toMatch(reason);
  });

  test.each([
    ["an empty text block in the instructions", { system: [text("")] }, /system.*blank/],
    ["a tool's name with a dot", { tools: [{ name: "code.run", input_schema: {} }] }, /tools\[0\]/],
    ["no max_tokens", { max_tokens: undefined }, /max_tokens/],
  ])("invariant 5: the validator refuses %s", (_name, rest, reason) => {
    expect(refusalOf("anthropic-messages", [ask], rest)).toMatch(reason);
  });

  test.each([
    [
      "parallel results in any order, then text",
      [ask, assistant(use("a"), use("b")), user(result("b"), result("a"), text("x"))],
    ],
    ["neighbouring messages of one role", [ask, ask, answer, answer, ask]],
    ["empty thinking", [ask, assistant({ type: "thinking", thinking: "", signature: "s" }, text("ok")), ask]],
    ["a system message after the user", [ask, system(text("s")), answer, ask, system()]],
    ["a system message after a server tool's result", [ask, assistant(search, found), system(text("s"))]],
  ])("accepts %s", (_name, messages) => {
    expect(refusalOf("anthropic-messages", messages)).toBeUndefined();
  });
});

describe("openai-chat", () => {
  const calls = (...ids) => ({
    role: "assistant",
    content: null,
    tool_calls: ids.map((id) => ({ id, type: "function", function: { name: "f", arguments: "{}" } })),
  });
  const tool = (id) => ({ role: "tool", tool_call_id: id, content: "r" });

  test.each([
    ["a result without a call", [ask, tool("a")], /a has no call/],
    ["an unanswered call", [ask, calls("a")], /a has no result/],
    ["one of two calls unanswered", [ask, calls("a", "b"), tool("a"), ask], /b has no result/],
    ["a message between a call and its result", [ask, calls("a"), answer, tool("a")], /a has no result/],
    [
      "an assistant message with neither content nor call",
      [ask, { role: "assistant", content: null }, ask],
      /content is required/,
    ],
    ["an unknown role", [{ role: "robot", content: "x" }], /messages\[0\].role/],
    ["no message", [], /empty/],
  ])("invariant 5: the validator refuses %s", (_name, messages, reason) => {
    expect(refusalOf("openai-chat", messages)).toMatch(reason);
  });

  test("accepts an id that a later step uses again", () => {
    expect(refusalOf("openai-chat", [ask, calls("a"), tool("a"), calls("a"), tool("a")])).toBeUndefined();
  });
});

test.each(FORMATS)("%s refuses what is no request, without throwing", (format) => {
  for (const body of ["", "{", "[]", "{}", '{"model":"m","messages":3}', "[".repeat(100_000)]) {
    expect(admitRequest(format, toBytes(body))).toEqual({ ok: false, reason: expect.any(String) });
  }
});
