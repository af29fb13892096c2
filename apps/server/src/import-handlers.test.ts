import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../packages/core/test/scratch.ts";
import { ClaudeLog, CodexLog, jsonLines } from "../../../packages/ingest/test/log-writers.ts";
import { openRuntime } from "../../../packages/runtime/test/harness.ts";
import { serveRuntime } from "../test/client.ts";

function oneTurn(log, prompt) {
  log.turn(prompt, "ok");
  return jsonLines(log.records);
}

test("the logs in the usual folders are listed unread, and only those can be opened, with their sub-agents", async () => {
  const home = scratchFolder();
  const files = {
    ".claude/projects/shop/one.jsonl": oneTurn(new ClaudeLog(), "Count the stock."),
    ".claude/projects/shop/one/subagents/more/agent-a.jsonl": oneTurn(
      new ClaudeLog({ isSidechain: true }),
      "Count cups.",
    ),
    "codex/sessions/2026/rollout.jsonl": oneTurn(new CodexLog(), "Sweep."),
    "private.jsonl": oneTurn(new CodexLog(), "Private."),
  };
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), text);
  }
  const environment = { HOME: home, CODEX_HOME: join(home, "codex") };
  const { api } = await serveRuntime(await openRuntime(undefined, { environment }));
  const logs = (await api("GET /api/logs")).body.items.toSorted((a, b) => a.program.localeCompare(b.program));
  expect(logs).toMatchObject([
    { program: "Claude Code", name: "shop/one.jsonl" },
    { program: "Codex", name: "2026/rollout.jsonl" },
  ]);
  for (const path of [join(home, "private.jsonl"), `${home}/codex/sessions/../../private.jsonl`])
    expect((await api("POST /api/logs/import", { path })).status).toBe(404);
  expect((await api("GET /api/conversations")).body.items).toEqual([]);

  const { conversations } = (await api("POST /api/logs/import", { path: logs[0].path })).body;
  expect(conversations.map(({ title }) => title)).toEqual(["Count the stock.", "Count cups."]);
});

test("an upload shows its progress while it is read, and leaves no file behind", async () => {
  const runtime = await openRuntime();
  const { api } = await serveRuntime(runtime);
  const text = oneTurn(new ClaudeLog(), "Count the stock.");
  const create = runtime.store.create.bind(runtime.store);
  let midway: unknown;
  runtime.store.create = async (work) => {
    midway = (await api("GET /api/imports")).body.items;
    return create(work);
  };
  expect((await api("POST /api/import?name=one.jsonl", text)).body.conversations).toHaveLength(1);
  expect(midway).toEqual([{ name: "one.jsonl", done: text.length, total: text.length }]);
  expect([(await api("GET /api/imports")).body.items, readdirSync(runtime.host.scratchFolder)]).toEqual([[], []]);
});
