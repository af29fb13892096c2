import { resolveRequest } from "@context-lab/analysis";
import { textParts } from "@context-lab/core";
import { replay, runTurn } from "@context-lab/lab";
import { ENGINES, openOn } from "@context-lab/test/derived";
import { converse, NOW, openRuntime, withPausedModel } from "@context-lab/test/harness";
import { describe, expect, test } from "vitest";
import { deleteEach, planDeletions } from "./deleting.ts";
import { listTop, search, showConversation, showRequest } from "./reading.ts";

const idOf = (start) => `c_${start.padEnd(16, "0")}`;
const below = (start, more = {}) => ({ parent: { id: idOf(start), seq: 1, kind: "sub-agent", ...more } });

function add({ store }, start, fields = {}) {
  const at = NOW.toISOString();
  return store.create(async (create) => {
    const writer = await create({ id: idOf(start), title: start, origin: "import", createdAt: at, ...fields });
    await writer.append([{ type: "user.message", parts: textParts("Count the jars."), turn: 1, at }]);
  });
}

describe.each(ENGINES)("on %s", (engine) => {
  test("a family is searched and deleted together, and a wrong name deletes nothing", async () => {
    const runtime = await openOn(engine);
    await add(runtime, "a1");
    await add(runtime, "a2");
    await add(runtime, "b", below("a1"));
    await add(runtime, "d", below("a1", { guessed: true }));
    await add(runtime, "f", below("a1", { kind: "fork" }));
    const titles = ({ items }) => items.map(({ title }) => title).sort();
    expect(titles(await search(runtime, { text: "jars", conversation: "a1" }))).toEqual(["a1", "b", "d"]);

    await expect(planDeletions(runtime, ["a1", idOf("9")])).rejects.toThrow(idOf("9"));
    await expect(planDeletions(runtime, ["f", "a"])).rejects.toThrow(/\(a2\), .*\(a1\)|\(a1\), .*\(a2\)/);
    expect(await planDeletions(runtime, ["a1", "d"])).toMatchObject([
      { guessed: [] },
      { conversation: { title: "d" } },
    ]);
    const planned = await planDeletions(runtime, ["b", "a1", idOf("a1")]);
    expect(planned).toMatchObject([{ below: [{ title: "b" }], guessed: [{ title: "d" }] }]);
    expect(await deleteEach(runtime, planned)).toEqual([idOf("a1"), idOf("b")]);
    expect(titles(await listTop(runtime, {}))).toEqual(["a2", "d", "f"]);
  });
});

test("a delete that stops at a running turn says what has already gone", async () => {
  const runtime = await openRuntime();
  const [idle, busy] = [await converse(runtime), await converse(runtime)];
  const paused = withPausedModel(runtime);
  const turn = runTurn(paused.runtime, busy.id, { text: "wait" });
  await paused.reached;
  await expect(deleteEach(runtime, await planDeletions(runtime, [idle.id, busy.id]))).rejects.toThrow(
    new RegExp(`stopped at ${busy.id}.*Deleted before it: ${idle.id}`),
  );
  paused.release();
  await turn;
});

test("requests are numbered as a trace numbers them, and a replay has no number", async () => {
  const runtime = await openRuntime();
  const other = await converse(runtime, "hello");
  const { id, turns } = await converse(runtime, "remember gate=north");
  const replayed = await replay(runtime, turns[0].requests[0], {});
  const { requests } = await runTurn(runtime, id, { text: "what is the gate?", selection: { turns: [] } });
  const named = (given) => resolveRequest(runtime.store, id, given);
  expect([await named(2), await named("2"), await named("latest")]).toEqual(Array(3).fill(requests[0]));
  for (const given of [0, 3, -1, 1.5, "", "two"]) await expect(named(given)).rejects.toThrow(/no request/);
  await expect(named(other.turns[0].requests[0])).rejects.toThrow(`belongs to ${other.id}`);
  expect(await showRequest(runtime, id, replayed.request)).toMatchObject({ request: { number: null }, rounds: 2 });
  expect((await showConversation(runtime, id)).losses).toMatchObject([{ request: requests[0], number: 2 }]);
});
