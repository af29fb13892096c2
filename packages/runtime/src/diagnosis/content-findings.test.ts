import { expect, test } from "vitest";
import { says } from "../../../ingest/test/client-bodies.ts";
import { openRecorder } from "../../../ingest/test/recorder.ts";
import { counted, found, messagesIn, prose } from "../../test/diagnosed.ts";

const PNG = `iVBORw0KGgo${"AbC9".repeat(100)}`;
const PARTS = [{ type: "text", text: 'He said "no".\nThen he left.' }];

/** `place` is a role, or the name of the tool whose result the text is. */
async function findingsFor(place, content, wanted) {
  const recorder = await openRecorder();
  const call = { id: "a", type: "function", function: { name: place, arguments: "{}" } };
  const prompt = { role: "user", content: "Look." };
  const messages = {
    system: [{ role: "system", content }, prompt],
    user: [{ role: "user", content }],
  }[place] ?? [prompt, { role: "assistant", tool_calls: [call] }, { role: "tool", tool_call_id: "a", content }];
  const id = await recorder.end(await recorder.save({ model: "m", messages }), counted("openai-chat", says("OK"), 0));
  return messagesIn(await found(recorder, id, wanted));
}

test.each([
  ["system", "[object Object],[object Object]", /system prompt .* literal text \[object Object\], 2 times/],
  ["system", "You help [object Object] with tax.", /literal text \[object Object\]/],
  ["system", "undefined", /is the literal text undefined/],
  ["user", "Context: [object Object]\nWhat is the rate?", /literal text/],
  ["search", "[object Object]", /literal text/],
  ["search", "[TextContent(type='text', text='4 rooms', annotations=None)]", /Python repr/],
  ["bash", "[TextContent(type='text', text='4 rooms', annotations=None)]", /Python repr/],
  ["search", "[Document(metadata={}, page_content='4 rooms')]", /Python repr/],
  ["search", "<coroutine object search at 0x7f3a2c>", /Python repr/],
  ["search", JSON.stringify(PARTS), /JSON inside a string; decoded, it is \d+ characters shorter/],
  ["search", JSON.stringify({ content: PARTS, isError: false }), /JSON inside a string/],
  ["search", JSON.stringify(JSON.stringify({ rooms: 4 })), /JSON inside a string/],
  ["screenshot", JSON.stringify({ data: PNG }), /mostly a base64 PNG/],
])("mangled in %s: %s", async (place, text, sentence) => {
  expect(await findingsFor(place, text, "error")).toEqual([expect.stringMatching(sentence)]);
});

test.each([
  ["system", 'If you see "[object Object]", say so.'],
  ["system", "Never show [object Object] to a customer."],
  ["user", "Why does my page print [object Object] here?"],
  ["user", "The console says\nUncaught Error: [object Object]\nWhat is wrong?"],
  ["user", "[TextContent(type='text', text='hi')] is what I get. Why?"],
  ["read_file", 'if (tag === "[object Object]") return true;'],
  ["bash", "[object Object]"],
  ["run_shell_command", "Received: [object Object]"],
  ["python", "<__main__.Ledger object at 0x7f3a2c>"],
  ["validate", "ValidationResult(ok=True, errors=[])"],
  ["Bash", JSON.stringify(JSON.stringify({ rooms: 4 }))],
  ["fetch", JSON.stringify({ id: "msg_1", role: "assistant", content: PARTS })],
  ["search", JSON.stringify({ rooms: 4, note: 'a "quiet" one' })],
  ["search", JSON.stringify("four rooms")],
  ["read_file", `${prose(300)} url(data:image/png;base64,${PNG})`],
  ["read_file", "QUJD".repeat(200)],
])("ordinary in %s: %s", async (place, text) => {
  expect(await findingsFor(place, text, "error")).toEqual([]);
});

test.each([
  ["one\n[... omitted 34 of 324 lines ...]\ntwo", 1],
  ["one\n[... output truncated to fit 10240 bytes ...]", 1],
  ["one...812 tokens truncated...two", 1],
  ["The table was truncated last night.", 0],
  ["if (truncated) return;", 0],
  ["return rows[truncated];", 0],
])("cut marks in %j: %i", async (text, count) => {
  expect(await findingsFor("bash", text, "truncated-content")).toHaveLength(count);
});
