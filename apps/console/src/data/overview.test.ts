import { readingAnswers } from "@context-lab/api";
import { runTurn } from "@context-lab/lab";
import { converse, openRuntime, withPausedModel } from "@context-lab/test/harness";
import { expect, test } from "vitest";
import { readOverview } from "./overview.ts";

test("an overview is read again only from the first thing that could change, and ends up as a fresh one", async () => {
  const runtime = await openRuntime();
  const { id } = await converse(runtime, "a", "b", "c");
  const rowsRead = [];
  const source = {
    async call(route, input) {
      const reply = await readingAnswers(runtime)[route](input);
      if (route === "getOutline") rowsRead.push([reply.turns.length, reply.requests.length]);
      return reply;
    },
  };
  const first = await readOverview(source, id, undefined);
  const held = withPausedModel(runtime);
  const running = runTurn(held.runtime, id, { text: "d" });
  await held.reached;
  const during = await readOverview(source, id, first);
  held.release();
  await running;
  const after = await readOverview(source, id, during);
  expect(rowsRead).toEqual([
    [3, 3],
    [2, 2],
    [1, 1],
  ]);
  expect([during.requests[3].status, after.requests[3].status]).toEqual(["saved", "answered"]);
  expect(after).toEqual(await readOverview(source, id, undefined));
  const unchanged = await readOverview(source, id, after);
  expect(unchanged.turns).toBe(after.turns);
  expect(unchanged.requests).toBe(after.requests);
});

test("an earlier call that gets its reply late is read again", async () => {
  const runtime = await openRuntime();
  const { id } = await converse(runtime, "a", "b", "c");
  const source = { call: (route, input) => readingAnswers(runtime)[route](input) };
  const before = await readOverview(source, id, undefined);
  await runtime.store.write(id, async (writer) => {
    await writer.reopenRequest(before.requests[0].id);
    await writer.finishRequest(before.requests[0].id, { status: "failed", text: "late", usage: null, response: null });
  });
  const { requests } = await readOverview(source, id, before);
  expect(requests.map(({ status }) => status)).toEqual(["failed", "answered", "answered"]);
});
