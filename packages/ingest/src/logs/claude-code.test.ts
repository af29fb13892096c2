import { fromBytes, withText } from "@context-lab/core";
import { expect, test } from "vitest";
import { listFindings, listVisibility, openRequest, trace } from "../../../runtime/src/index.ts";
import { openRuntime } from "../../../runtime/test/harness.ts";
import { ClaudeLog, jsonLines, PIXEL, text, thought, use } from "../../test/log-writers.ts";
import { importedLog, marksByRequest } from "../../test/logs.ts";
import { importContents } from "../../test/transcripts.ts";

test("the lines of one response are one step with its usage once, though results come between its calls", async () => {
  const log = new ClaudeLog();
  log.user("#ask");
  log.reply([thought("#thought"), text("#said"), use("a")], { id: "one", input: 500 });
  log.add("progress");
  log.result("a", "#first");
  const fork = log.reply([use("b"), use("c")], { id: "one", input: 500 });
  log.result("c", "#third");
  log.head = fork;
  log.result("b", "#second");
  log.reply("#done", { input: 700 });
  const imported = await importedLog(log);

  expect(imported.warnings).toEqual([]);
  expect(imported.events).toMatchObject([
    { type: "user.message", at: "2026-01-01T00:00:01.000Z" },
    { type: "model.message", parts: [{ type: "reasoning", text: "#thought" }, { text: "#said" }] },
    { type: "tool.call", step: 2, callId: "a" },
    { type: "tool.result", step: 2, call: 3 },
    { type: "tool.call", step: 2, callId: "b" },
    { type: "tool.call", step: 2, callId: "c" },
    { type: "tool.result", step: 2, call: 6 },
    { type: "tool.result", step: 2, call: 5 },
    { type: "model.message" },
  ]);
  expect(imported.requests).toMatchObject([
    { fidelity: "reconstructed", model: "claude-x", usage: { input: 500, cacheRead: 490, output: 2 } },
    { round: 2, usage: { input: 700, output: 1 } },
  ]);
  expect(await marksByRequest(imported)).toEqual(["ask", "ask thought said first third second"]);
  expect(await listFindings(imported.runtime, imported.id)).toEqual([]);
});

test("images in prompts and results are kept, and sent", async () => {
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data: PIXEL } };
  const log = new ClaudeLog();
  log.user([image]);
  log.step([text("A dot."), image]);
  log.reply("Two dots.");
  const { runtime, events, requests } = await importedLog(log);
  const part = { type: "image", url: `data:image/png;base64,${PIXEL}` };
  expect([events[0].parts, events[3].parts]).toMatchObject([[part], [{ text: "A dot." }, part]]);
  expect(fromBytes((await openRequest(runtime, requests[1].id)).body).split(PIXEL)).toHaveLength(3);
});

test("only what a person typed opens a turn, and a reply that no call gave has no request", async () => {
  const log = new ClaudeLog();
  log.turn("<ide_opened_file>a.ts</ide_opened_file> Fix it.", "Fixed.");
  log.user("<command-name>/model</command-name>");
  log.user("<local-command-stdout>Set.</local-command-stdout>");
  log.add("attachment", { attachment: { type: "todo", content: "Water the fern." } });
  log.turn("Thanks.", "API Error: 529", { isApiErrorMessage: true });
  const { events, requests, conversations } = await importedLog(log);
  expect(events.map(({ turn, type }) => `${turn} ${type}`)).toEqual([
    ...["1 user.message", "1 model.message", "1 turn.closed"],
    ...["2 harness.message", "2 harness.message", "2 harness.message", "2 user.message", "2 model.message"],
  ]);
  expect([requests.length, conversations[0].turns]).toEqual([1, 2]);
});

test("rewinds stay in the history, and reach the first prompt, past a compaction, and an abandoned branch", async () => {
  const log = new ClaudeLog();
  const first = log.turn("#a", "#b");
  const second = log.turn("#c", "#d");
  log.compact("#summary");
  log.turn("#e", "ok");
  for (const [head, prompt] of [
    [first, "#f"],
    [null, "#g"],
    [second, "#h"],
  ]) {
    log.head = head;
    log.turn(prompt, "ok");
  }
  const imported = await importedLog(log);
  expect(await marksByRequest(imported)).toEqual(["a", "a b c", "summary e", "a b f", "g", "a b c d h"]);
  expect(imported.events.filter(({ type }) => type === "user.message")).toHaveLength(6);
  expect((await trace(imported.runtime, imported.id, "#g")).reason).toMatch(/left out turn 5: rewound at event \d+\.$/);
});

test("what a compaction preserves is still sent, and a rewind into it is warned of", async () => {
  const log = new ClaudeLog();
  log.turn("#a", "#b");
  const kept = log.user("#c");
  const middle = log.reply("#d");
  const last = log.turn("#e", "#f");
  log.compact("#summary", kept);
  log.head = last;
  log.turn("#g", "ok");
  const imported = await importedLog(log);
  expect([imported.warnings, (await marksByRequest(imported)).at(-1)]).toEqual([[], "c d e f summary g"]);

  log.head = middle;
  log.turn("#h", "ok");
  expect((await importContents(imported.runtime, jsonLines(log.records))).warnings).toEqual([
    expect.stringMatching(/line 11: a rewind goes back into what a compaction kept/),
  ]);
});

test("a trace says whether a text was lost at a compaction or survived it", async () => {
  const log = new ClaudeLog();
  log.user("Look around.");
  log.step("port=8080 owner=Ada");
  log.step("nothing");
  log.compact("So far: owner=Ada");
  log.reply("Done.");
  const { runtime, id, requests } = await importedLog(log);
  expect(await trace(runtime, id, "port=8080")).toMatchObject({
    droppedAt: requests[2].id,
    reason: expect.stringContaining("compaction at event 8: the summary lacks it, so it was lost there"),
    remedy: { selection: { restore: [4] } },
  });
  expect(await trace(runtime, id, "owner=Ada")).toMatchObject({
    droppedAt: null,
    reason: expect.stringContaining("it survived the compaction at event 8"),
  });
  expect(await listFindings(runtime, id)).toMatchObject([{ kind: "compaction", request: requests[2].id, events: [8] }]);
});

test("a column of the grid does not grow with the compactions before it", async () => {
  const log = new ClaudeLog();
  for (let count = 0; count < 40; count++) {
    log.turn(`Prompt ${count}.`, "ok");
    log.compact("So far.");
  }
  const { runtime, id } = await importedLog(log);
  expect((await listVisibility(runtime, id)).at(-1).turns).toHaveLength(5);
  expect((await trace(runtime, id, "Prompt 0.")).reason).toContain("compaction at event 4");
});

function delegation(common) {
  const [main, agent] = [new ClaudeLog(), new ClaudeLog({ isSidechain: true, agentId: "scout", ...common })];
  main.user("Count the stock.");
  main.reply([use("a", "Task", { prompt: "Count cups." }), use("b", "Task", { prompt: "Count jars." })]);
  agent.turn("Count jars.", "Twelve.");
  return { main, agent };
}

test.each([
  ["parent", [0, 1]],
  ["sub-agent", [1, 0]],
])("a sub-agent is linked to its call when the %s is imported first", async (_name, order) => {
  const { main, agent } = delegation({});
  agent.records[0].message.content = "In other words.";
  main.result("b", "Twelve.", { toolUseResult: { agentId: "scout" } });
  const [runtime, ids] = [await openRuntime(), []];
  for (const at of order)
    ids[at] = (await importContents(runtime, jsonLines([main, agent][at].records))).conversations[0].id;
  expect((await runtime.store.getConversation(ids[1])).parent).toEqual({ id: ids[0], seq: 4, kind: "sub-agent" });
});

test("a sub-agent inside its parent's file is a conversation of its own, which grows, and comes back if it is missing", async () => {
  const { main, agent } = delegation({});
  const inline = () => agent.records.map(({ agentId: _id, ...record }) => record);
  const { runtime, id, events, conversations } = await importedLog({ records: [...main.records, ...inline()] });
  expect(events.map(withText).map(({ text }) => text)).not.toContain("Twelve.");
  expect((await runtime.store.getConversation(conversations[1].id)).parent).toMatchObject({ id, seq: 4 });

  agent.reply("No, thirteen.");
  const grown = jsonLines([...main.records, ...inline()]);
  expect(await importContents(runtime, grown)).toEqual({ conversations, warnings: [] });
  expect((await runtime.store.getConversation(conversations[1].id)).events).toBe(3);

  await runtime.store.deleteConversation(conversations[1].id);
  expect((await importContents(runtime, grown)).conversations).toMatchObject([{ id }, { title: "Count jars." }]);
});
