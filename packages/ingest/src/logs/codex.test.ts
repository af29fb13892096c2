import { fromBytes } from "@context-lab/core";
import { expect, test } from "vitest";
import { openRequest, trace } from "../../../runtime/src/index.ts";
import { openRuntime } from "../../../runtime/test/harness.ts";
import { CodexLog, jsonLines, PIXEL, said } from "../../test/log-writers.ts";
import { importedLog, marksByRequest } from "../../test/logs.ts";
import { importContents } from "../../test/transcripts.ts";

test("a rollout gives its instructions, reasoning, patches and images, without echoes, and each usage once", async () => {
  const log = new CodexLog();
  const url = `data:image/png;base64,${PIXEL}`;
  log.user("<environment_context>/shop</environment_context>");
  log.item({ type: "message", role: "user", content: [{ type: "input_image", image_url: url }] });
  log.item({ type: "reasoning", summary: [{ type: "summary_text", text: "A dot." }], encrypted_content: "sealed" });
  log.item({ type: "custom_tool_call", call_id: "a", name: "apply_patch", input: "*** Begin Patch" });
  log.item({ type: "function_call", call_id: "b", name: "shell", arguments: "{}" });
  log.counted(500);
  log.item({ type: "function_call_output", call_id: "b", output: "listed" });
  log.item({ type: "custom_tool_call_output", call_id: "a", output: "patched" });
  log.reply("Done.", 700);
  const { runtime, events, requests, warnings } = await importedLog(log);

  expect(warnings).toEqual([]);
  expect(events).toMatchObject([
    { turn: 0, type: "system.message", parts: [{ text: "You keep a shop." }] },
    { turn: 1, type: "harness.message" },
    { turn: 1, type: "user.message", parts: [{ type: "image", url }] },
    { type: "model.message", parts: [{ type: "reasoning", text: "A dot." }] },
    { type: "tool.call", name: "apply_patch" },
    { type: "tool.call", name: "shell" },
    { type: "tool.result", call: 6 },
    { type: "tool.result", call: 5 },
    { type: "model.message", parts: [{ text: "Done." }] },
  ]);
  expect(requests).toMatchObject([
    { format: "openai-responses", model: "gpt-x", usage: { input: 500, cacheRead: 100, output: 7 } },
    { usage: { input: 700 } },
  ]);
  expect(fromBytes((await openRequest(runtime, requests[1].id)).body)).toMatch(/keep a shop.*sealed.*Begin Patch/s);
});

test("a request that was opened before its usage was logged has it afterwards", async () => {
  const log = new CodexLog();
  log.user("Hello.");
  log.item(said("assistant", "Hi."));
  const { runtime, requests } = await importedLog(log);
  const usage = async () => (await openRequest(runtime, requests[0].id)).summary.usage;
  expect(await usage()).toBeNull();
  log.counted(500);
  await importContents(runtime, jsonLines(log.records));
  expect(await usage()).toMatchObject({ input: 500 });
});

test("a rollback takes back turns, and a compaction leaves what it names", async () => {
  const log = new CodexLog();
  for (const prompt of ["#a", "#b", "#c"]) log.turn(prompt, "ok");
  log.rollBack(2);
  log.turn("#d", "#e");
  log.compact(said("user", "#d"), said("user", "#summary"));
  log.turn("#f", "ok");
  log.add("compacted", { message: "#older" });
  log.turn("#g", "ok");
  const imported = await importedLog(log);
  expect((await marksByRequest(imported)).slice(2)).toEqual(["a b c", "a d", "d summary f", "older g"]);
  expect(imported.warnings).toEqual([expect.stringContaining("does not say which prompts it kept")]);
});

test("an encrypted summary is sent as it is, and makes a trace unknown", async () => {
  const log = new CodexLog();
  log.user("Look around.");
  log.step("port=8080");
  log.reply("Seen.");
  log.compact(said("user", "Look around."), { type: "compaction", encrypted_content: "sealed" });
  log.turn("Go on.", "ok");
  const { runtime, id, requests } = await importedLog(log);
  const verdicts = async (text) => (await trace(runtime, id, text)).requests.map(({ verdict }) => verdict);
  expect(await verdicts("port=8080")).toEqual(["not-yet", "sent", "unknown"]);
  expect(await verdicts("Look around")).toEqual(["sent", "sent", "sent"]);
  const { input } = JSON.parse(fromBytes((await openRequest(runtime, requests[2].id)).body));
  expect(input).toContainEqual({ type: "compaction", encrypted_content: "sealed" });
});

test("a sub-agent that comes first is linked to its call, and listed after its parent", async () => {
  const [main, agent] = [
    new CodexLog(),
    new CodexLog({ id: "scout", source: { subagent: { thread_spawn: { parent_thread_id: "shop" } } } }),
  ];
  main.user("Count the stock.");
  main.step('{"agent_id":"scout"}', "spawn_agent");
  agent.turn("Count jars.", "Twelve.");
  const runtime = await openRuntime();
  const [{ id }, below] = (await importContents(runtime, jsonLines(agent.records), jsonLines(main.records)))
    .conversations;
  expect((await runtime.store.getConversation(below.id)).parent).toEqual({ id, seq: 4, kind: "sub-agent" });
});
