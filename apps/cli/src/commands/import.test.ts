import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { scratchFolder } from "../../../../packages/core/test/scratch.ts";
import { ClaudeLog, CodexLog, jsonLines } from "../../../../packages/ingest/test/log-writers.ts";
import { openRuntime } from "../../../../packages/runtime/test/harness.ts";
import { queryValue } from "../../../../packages/store/test/database-file.ts";
import { command, startCommand } from "../../test/command.ts";

test("--watch follows a log that grows, its sub-agents and new logs, until it is stopped", async () => {
  const [data, folder] = [scratchFolder(), scratchFolder()];
  const [main, agent, other] = [new ClaudeLog(), new ClaudeLog({ isSidechain: true, agentId: "a" }), new CodexLog()];
  main.turn("Count the stock.", "Counting.");
  const start = jsonLines(main.records).length + 30;
  main.turn("And the jars?", "Twelve.");
  agent.turn("Count cups.", "Four.");
  other.turn("Sweep.", "Swept.");
  const whole = jsonLines(main.records);
  writeFileSync(join(folder, "shop.jsonl"), whole.slice(0, start));
  const watching = startCommand(data, ["import", "--watch", "--json", folder]);
  await watching.until(/stock\. {2}\(1 turn\).*Following/s, "stderr");

  appendFileSync(join(folder, "shop.jsonl"), whole.slice(start));
  mkdirSync(join(folder, "shop", "subagents"), { recursive: true });
  writeFileSync(join(folder, "shop", "subagents", "agent-a.jsonl"), jsonLines(agent.records));
  writeFileSync(join(folder, "rollout.jsonl"), jsonLines(other.records));
  for (const pattern of [/2 turns/, /cups/, /Sweep/]) await watching.until(pattern, "stderr");
  expect(await watching.stop("SIGINT")).toBe(0);
  const { conversations, warnings } = JSON.parse(watching.printed.stdout);
  expect([conversations.map(({ turns }) => turns), warnings]).toEqual([[2, 1, 1], []]);
});

test("an import that is killed shows no half conversation, and the next command removes it", async () => {
  const { store, folder: data } = await openRuntime();
  const [log, path] = [new ClaudeLog(), join(scratchFolder(), "long.jsonl")];
  for (let turn = 0; turn < 20_000; turn++) log.turn(`Prompt ${turn}.`, "ok");
  writeFileSync(path, jsonLines(log.records));
  const importing = startCommand(data, ["import", path]);
  const stored = () => queryValue(data, "select count(*) from events");
  await vi.waitUntil(stored, { timeout: 100_000, interval: 10 });
  await importing.stop("SIGKILL");
  expect([(await store.listConversations()).items, await store.verify()]).toEqual([[], []]);

  writeFileSync(path, jsonLines(log.records.slice(0, 2)));
  expect((await command(data, ["import", "--json", path])).value).toMatchObject({
    conversations: [{ turns: 1 }],
    warnings: [],
  });
  expect([stored(), await store.verify()]).toEqual([2, []]);
});
