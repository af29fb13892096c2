import { converse, openRuntime } from "@context-lab/test/harness";
import { ClaudeLog, PIXEL, thought, use } from "@context-lab/test/log-writers";
import { importedLog } from "@context-lab/test/logs";
import { expect, test } from "vitest";
import { requestManifest } from "../conversation/requests.ts";
import { listEventHeads, listHistoryDrops } from "./heads.ts";

test("heads say what each event is, and count a call and its result as a manifest does", async () => {
  const log = new ClaudeLog();
  log.user("Mend the shelf.");
  log.reply([thought("First look."), use("a", "Read", { file_path: "/srv/shelf.py" })]);
  log.result("a", "width = 3\n[output truncated after 200 lines]");
  log.reply([use("b", "Edit", { file_path: "/srv/shelf.py", old_string: "3", new_string: "4" })]);
  log.user([{ type: "tool_result", tool_use_id: "b", content: "No such text.", is_error: true }]);
  log.reply("I could not.");
  log.compact("The shelf is not mended.");
  log.reply("Shall I go on?");
  const { runtime, id, requests } = await importedLog(log);

  const { items } = await listEventHeads(runtime, id, {});
  expect(items.map(({ tokens: _, ...head }) => head)).toEqual([
    { seq: 1, kind: "message" },
    { seq: 2, kind: "other" },
    { seq: 3, kind: "call", label: "Read" },
    { seq: 4, kind: "result", call: 3, cut: true },
    { seq: 5, kind: "other" },
    { seq: 6, kind: "call", label: "Edit", writes: true },
    { seq: 7, kind: "result", call: 6, failed: true },
    { seq: 8, kind: "message" },
    { seq: 9, kind: "drop" },
    { seq: 10, kind: "message" },
  ]);
  const { blocks } = await requestManifest(runtime, requests[2].id);
  const counted = blocks.filter(({ kind }) => kind.startsWith("tool-")).map(({ tokens }) => tokens);
  expect(items.flatMap(({ tokens }) => tokens ?? [])).toEqual(counted);
  expect((await listEventHeads(runtime, id, { after: "5", limit: 2 })).items).toEqual(items.slice(5, 7));
  expect(await listHistoryDrops(runtime, id)).toEqual([{ seq: 9, kind: "compaction", events: { from: 1, to: 8 } }]);
});

test("a lab's call and result are counted as they are sent, with the result's label", async () => {
  const runtime = await openRuntime();
  const { id } = await converse(runtime, 'call wait {"ms": 1}');
  const { blocks } = await requestManifest(runtime, (await runtime.store.listRequests(id)).items[1].id);
  const sent = blocks.filter(({ kind }) => kind === "tool-call" || kind === "tool-result").map(({ tokens }) => tokens);
  expect(sent).toHaveLength(2);
  expect((await listEventHeads(runtime, id, {})).items.flatMap(({ tokens }) => tokens ?? [])).toEqual(sent);
});

test("a result's image counts as it does in the conversation's requests", async () => {
  const log = new ClaudeLog();
  log.user("Look.");
  log.step([{ type: "image", source: { type: "base64", media_type: "image/png", data: PIXEL } }]);
  log.reply("A dot.");
  const { runtime, id, requests } = await importedLog(log);
  const head = (await listEventHeads(runtime, id, {})).items.find(({ kind }) => kind === "result");
  const { blocks } = await requestManifest(runtime, requests[1].id);
  expect(head.tokens).toBe(blocks.find(({ kind }) => kind === "tool-result").tokens);
});
