import { setImmediate } from "node:timers/promises";
import { familyTotals, searchEvents, trace } from "@context-lab/analysis";
import { textParts } from "@context-lab/core";
import { says, user } from "@context-lab/test/client-bodies";
import { countWork, runSql } from "@context-lab/test/database-file";
import { anew, answersOf, buildDerived, ENGINES, openOn, searchAll } from "@context-lab/test/derived";
import { counted, minutesOn, named } from "@context-lab/test/diagnosed";
import { openRuntime } from "@context-lab/test/harness";
import { Recorder } from "@context-lab/test/recorder";
import { describe, expect, test, vi } from "vitest";
import { DerivedBuilder } from "./derived-builder.ts";
import { setPrice } from "./prices/price-list.ts";

const said = (text) => ({ type: "user.message", parts: textParts(text), turn: 1, at: minutesOn(0) });

function addConversation({ store }, minutes, texts) {
  return store.create(async (add) => {
    const writer = await add({ title: "talk", origin: "lab", createdAt: minutesOn(minutes) });
    await writer.append(texts.map(said));
    return writer.conversation.id;
  });
}

/** Enough distinct text for several pages of the index. Event n holds `<n>`. */
const longTalk = Array.from({ length: 450 }, (_, at) => {
  const words = Array.from({ length: 30 }, (_, word) => (((at * 30 + word + 1) * 2654435761) % 2 ** 32).toString(36));
  return `<${at + 1}> ${words.join(" ")}`;
});

const placesOf = (items) => items.map(({ conversation, event }) => [conversation, event]);
const totalsOf = async (runtime, ...family) => (await familyTotals(runtime, [family], setImmediate))[0];

describe.each(ENGINES)("on %s", (engine) => {
  test("builders that stop and take turns give one whole index, and the change cursor stays", async () => {
    const runtime = await openOn(engine);
    const { store } = runtime;
    const id = await addConversation(runtime, 0, longTalk);
    const before = await store.changesSince(null);
    expect(await new DerivedBuilder(store).step()).toBe(true);
    expect(await store.derived.outdated()).toMatchObject([{ id, unindexed: 250 }]);
    for (const event of [3, 449])
      expect(placesOf(await searchAll(runtime, longTalk[event - 1]))).toEqual([[id, event]]);

    const other = await openRuntime(runtime.folder, { url: runtime.url });
    await Promise.all([buildDerived(runtime), buildDerived(other)]);
    const pages = await store.derived.pages("text", await store.derived.keyOf(id));
    expect([pages.length > 2, pages.at(-1).last]).toEqual([true, 450]);
    await answersOf(anew(runtime), id, ["<3>"]);
    expect(await store.changesSince(null)).toEqual(before);
  });

  test.each([
    ["a damaged page", "update derived_pages set checksum = checksum + 1 where first_item = 1"],
    ["a damaged last page", "update derived_pages set last_item = 449 where last_item = 450"],
    ["a lost page", "delete from derived_pages where first_item = 1"],
    ["another version", "update derived_pages set version = 'other'"],
    ["a damaged tally", "update derived_tallies set checksum = checksum + 1"],
  ])("%s is built again", async (_, tampering) => {
    const runtime = await openOn(engine);
    const id = await addConversation(runtime, 0, longTalk);
    const rows = async () => [
      await runtime.sql(
        "select count(*) as n, min(first_item) as first, max(last_item) as last, min(version) as v from derived_pages",
      ),
      await runtime.sql("select checksum from derived_tallies"),
    ];
    await buildDerived(runtime);
    const whole = await rows();
    await runtime.sql(tampering);
    expect(placesOf(await searchAll(runtime, longTalk[2]))).toEqual([[id, 3]]);
    expect(await totalsOf(runtime, id)).toMatchObject({ requests: 0 });
    await vi.waitUntil(async () => (await runtime.store.derived.outdated()).length > 0, 20_000);
    await buildDerived(runtime);
    expect(await rows()).toEqual(whole);
    expect(await runtime.store.derived.outdated()).toEqual([]);
  });

  test("a delete takes all derived rows, and a late write brings none back", async () => {
    const runtime = await openOn(engine);
    const { store } = runtime;
    const recorder = new Recorder(runtime, "openai-chat");
    const id = await recorder.home(await recorder.call([user("zanzibar")], says("Noted.")));
    await buildDerived(runtime);
    await answersOf(runtime, id, []);
    const kinds = async () =>
      (await runtime.sql("select kind from derived_pages order by kind")).map(({ kind }) => kind);
    expect(await kinds()).toEqual(["coverage", "examination", "text"]);
    const key = await store.derived.keyOf(id);
    await store.deleteConversation(id);
    await store.derived.putPages("text", key, [{ first: 1, last: 1, value: "zanzibar" }]);
    expect([await kinds(), await runtime.sql("select * from derived_tallies")]).toEqual([[], []]);
  });

  test("a search pages through the newest conversations first, and outlasts a delete", async () => {
    const runtime = await openOn(engine);
    const middle = await addConversation(runtime, 1, ["Use **port** 6543.", "No.", "PORT 6543 it is."]);
    const newest = await addConversation(runtime, 2, ["Not port 8080.", "First. Is port 6543 open? Last."]);
    const oldest = await addConversation(runtime, 0, ["port\n6543"]);
    await buildDerived(runtime);
    const all = await searchAll(runtime, "port 6543");
    expect(all).toMatchObject([
      { conversation: newest, event: 2, excerpt: "Is port 6543 open?" },
      { conversation: middle, event: 1, excerpt: "Use **port** 6543." },
      { conversation: middle, event: 3, excerpt: "PORT 6543 it is." },
      { conversation: oldest, event: 1, excerpt: "port 6543" },
    ]);
    expect(await searchAll(runtime, "port 6543", 1)).toEqual(all);
    const search = (query) => searchEvents(runtime.store, "port 6543", query, setImmediate);
    const { next } = await search({ limit: 2 });
    await runtime.store.deleteConversation(middle);
    expect(await search({ after: next })).toEqual({ items: all.slice(3), next: null });
    await expect(search({ after: "7" })).rejects.toThrow(/no cursor of a search/);
  });

  test("what is searched for is only text", async () => {
    const runtime = await openOn(engine);
    const texts = ["a\0b", "100%_", "'; drop table events; --", 'NEAR("x" OR y)*', "整数", "é", "🙂"];
    const id = await addConversation(runtime, 0, texts);
    await buildDerived(runtime);
    for (const [at, text] of texts.entries()) expect(placesOf(await searchAll(runtime, text))).toEqual([[id, at + 1]]);
  });

  test("totals add a family up, and follow a new call and a new price", async () => {
    const runtime = await openOn(engine);
    const recorder = new Recorder(runtime, "openai-chat");
    const call = async (name, messages, input, read) =>
      recorder.home(await recorder.call(messages, counted("openai-chat", says("Yes."), input, read), named(name)));
    const parent = await call("parent", [user("One?")], 1000, 0);
    const child = await call("child", [user("Look it up.")], 5000, 0);
    await buildDerived(runtime);
    expect(await totalsOf(runtime, parent, child)).toEqual({
      ...{ requests: 2, input: 6000, output: 20, cacheRead: 0, peak: 1000, window: null },
      ...{ cost: null, unpriced: ["small-1"], unbilled: 0 },
    });

    await setPrice(runtime, { model: "small-1", price: { input: 1000, output: 0, cacheRead: 0, window: 8000 } });
    expect(await runtime.store.derived.outdated()).toEqual([]);
    expect(await totalsOf(runtime, parent, child)).toMatchObject({ cost: 6, unpriced: [], window: 8000 });

    await call("parent", [user("One?"), says("Yes."), user("Two?")], 3000, 1000);
    const grown = { requests: 3, input: 9000, cacheRead: 1000, peak: 3000, cost: 8 };
    expect(await totalsOf(runtime, parent, child)).toMatchObject(grown);
    await buildDerived(runtime);
    const reads = vi.spyOn(runtime.store, "listRequests");
    expect(await totalsOf(runtime, parent, child)).toMatchObject(grown);
    expect(reads).not.toHaveBeenCalled();
  });
});

test("indexing a new event costs the same however long its conversation is", async () => {
  const runtime = await openRuntime();
  const costs = [];
  for (const texts of [longTalk.slice(0, 5), longTalk]) {
    const id = await addConversation(runtime, 0, texts);
    await buildDerived(runtime);
    await runtime.store.write(id, (writer) => writer.append([said("One more.")]));
    costs.push(await countWork(() => buildDerived(runtime)));
  }
  expect(costs[1]).toEqual(costs[0]);
});

test("a process that knows an index goes on with one that was built again in other pages", async () => {
  const runtime = await openRuntime();
  const id = await addConversation(runtime, 0, longTalk);
  await buildDerived(runtime);
  await trace(runtime, id, "<3>");
  await runtime.store.write(id, (writer) => writer.append([said("Zanzibar.")]));
  const key = await runtime.store.derived.keyOf(id);
  const [{ value }] = await runtime.store.derived.pages("text", key);
  await runtime.store.derived.putPages("text", key, [
    { first: 1, last: 1, value: { ...value, lastEvents: [1], ends: value.ends.slice(0, 1) } },
  ]);
  await buildDerived(runtime);
  expect((await trace(runtime, id, "zanzibar")).events).toEqual([451]);
  expect(await runtime.store.derived.outdated()).toEqual([]);
});

test("a conversation that keeps changing is indexed when it pauses, or is far behind", async () => {
  const runtime = await openRuntime();
  const id = await addConversation(runtime, 0, ["The first."]);
  const builder = new DerivedBuilder(runtime.store);
  const unindexedAfterRound = async (added) => {
    if (added > 0) await runtime.store.write(id, (writer) => writer.append(Array(added).fill(said("More."))));
    while (await builder.step());
    return (await runtime.store.derived.outdated())[0]?.unindexed ?? 0;
  };
  const left = [];
  for (const added of [1, 1, 1, 2000, 1, 0]) left.push(await unindexedAfterRound(added));
  expect(left).toEqual([0, 1, 2, 0, 1, 0]);
});

test("a conversation that cannot be read does not keep the others from their index", async () => {
  const runtime = await openRuntime();
  const broken = await addConversation(runtime, 0, ["The first."]);
  runSql(runtime.folder, "update chunks set deflated = x'00'");
  await addConversation(runtime, 1, ["The second."]);
  await buildDerived(runtime);
  expect(await runtime.store.derived.outdated()).toMatchObject([{ id: broken }]);
});
