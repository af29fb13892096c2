import { readingAnswers } from "@context-lab/api";
import { textOf } from "@context-lab/core";
import { SpoolWriter } from "@context-lab/store";
import { PATHS, replyBody, requestBody, says, user } from "@context-lab/test/client-bodies";
import { NOW, openRuntime } from "@context-lab/test/harness";
import { postgresTest, scratchDatabase } from "@context-lab/test/postgres";
import { spooledFiles } from "@context-lab/test/spool";
import { expect, onTestFinished, vi } from "vitest";

const at = NOW.toISOString();
const CHAT = "openai-chat";
const HEAD = { status: 200, headers: {} };
const bytesOf = (json) => Buffer.from(JSON.stringify(json));
const ASKED = requestBody(CHAT, [user("Which shelf?")]);
const REPLY = bytesOf(replyBody(CHAT, says("The north one.")));

/** Two machines with a data folder each, on one database. */
async function twoMachines() {
  const url = await scratchDatabase();
  const [home, other] = [await openRuntime(undefined, { url }), await openRuntime(undefined, { url })];
  const relay = new SpoolWriter(home.spoolFolder, home.report);
  onTestFinished(() => relay.close());
  async function begin(body, { format = CHAT, ...facts } = {}) {
    const exchange = { upstream: "mock", url: null, path: PATHS[format], headers: {} };
    const call = await relay.begin({ at, format, purpose: "round", naming: null, exchange, ...facts }, [bytesOf(body)]);
    await home.store.spool.take();
    return call;
  }
  const giveUp = () => other.store.recover(Date.now() + 60_000);
  return { home, other, relay, begin, giveUp };
}

function answer(call, reply = REPLY) {
  call.append({ kind: "end", at, broken: null, head: HEAD }, [reply]);
}

async function stateOf({ store, stitcher }) {
  await stitcher.catchUp();
  const [{ id }] = (await store.listConversations({})).items;
  const { items: requests } = await store.listRequests(id);
  const { items: events } = await store.listEvents(id, {});
  const { response } = await store.getResponse(requests[0].id);
  return {
    id,
    calls: requests.map(({ status }) => status),
    reply: response && `${Buffer.from(response.body)}`,
    said: events.filter(({ type }) => type === "model.message").map(({ parts }) => textOf(parts)),
    turn: events.findLast(({ type }) => type === "turn.closed")?.status,
  };
}

const ANSWERED = { calls: ["answered"], reply: `${REPLY}`, said: ["The north one."], turn: "completed" };

postgresTest.each([
  ["is stitched", true],
  ["is still in the inbox", false],
])("a reply arrives after another machine has given its call up, and that %s", async (_, isStitched) => {
  const { home, other, relay, begin, giveUp } = await twoMachines();
  answer(await begin(ASKED));
  relay.close();
  await giveUp();
  if (isStitched) expect(await stateOf(other)).toMatchObject({ calls: ["interrupted"], reply: null });
  expect(await stateOf(home)).toMatchObject(ANSWERED);
  expect([spooledFiles(home.folder), await home.store.verify()]).toEqual([[], []]);
});

postgresTest("a stitcher that has read the call as given up does not overwrite its reply", async () => {
  const { home, other, begin, giveUp } = await twoMachines();
  answer(await begin(ASKED));
  await giveUp();
  const { inbox } = other.store;
  const stale = await inbox.next(await inbox.horizon());
  await home.store.spool.take();
  expect(await other.store.transaction((tx) => tx.claim(stale))).toBe(false);
  expect(await stateOf(home)).toMatchObject(ANSWERED);
});

postgresTest("a relay that was only silent still brings its reply, though a delete came between", async () => {
  const { home, other, begin, giveUp } = await twoMachines();
  const call = await begin(ASKED);
  await giveUp();
  await stateOf(other);
  await home.store.spool.take();
  await home.store.spool.dropFinished();
  answer(call);
  expect(await stateOf(home)).toMatchObject(ANSWERED);
});

postgresTest("the part of a reply that comes late is kept, and leaves the turn as a retry has ended it", async () => {
  const { home, other, relay, begin, giveUp } = await twoMachines();
  const call = await begin(ASKED);
  call.append({ kind: "head", head: HEAD });
  call.append({ kind: "piece" }, [REPLY.subarray(0, 20)]);
  await giveUp();
  await stateOf(other);
  answer(await begin(ASKED));
  await stateOf(home);
  relay.close();
  const reply = `${REPLY.subarray(0, 20)}`;
  expect(await stateOf(home)).toMatchObject({ ...ANSWERED, calls: ["interrupted", "answered"], reply });
});

postgresTest("a late reply does not bring a deleted conversation back", async () => {
  const { home, other, begin, giveUp } = await twoMachines();
  answer(await begin(ASKED));
  await giveUp();
  await other.store.deleteConversation((await stateOf(other)).id);
  await home.stitcher.catchUp();
  expect([spooledFiles(home.folder), (await home.store.listConversations({})).items]).toEqual([[], []]);
});

postgresTest("a reply that was being fetched arrives too", async () => {
  const format = "openai-responses";
  const { home, other, begin, giveUp } = await twoMachines();
  const started = await begin(requestBody(format, [user("Which shelf?")], { background: true }), { format });
  answer(started, bytesOf({ id: "resp_1", object: "response", status: "queued", output: [] }));
  const fetching = await begin({}, { format, fetches: "resp_1" });
  answer(fetching, bytesOf(replyBody(format, says("The north one."), "resp_1")));
  await giveUp();
  await stateOf(other);
  expect(await stateOf(home)).toMatchObject({ said: ANSWERED.said });
});

postgresTest("a diagnosis that has read the call as given up learns of its reply", async () => {
  const { home, other, begin, giveUp } = await twoMachines();
  const call = await begin(ASKED);
  await giveUp();
  await stateOf(other);
  answer(await begin(ASKED));
  const { id } = await stateOf(home);
  // Only pages that are full are kept.
  for (const list of ["listRequests", "listRequestHeads"]) {
    const read = other.store[list].bind(other.store);
    vi.spyOn(other.store, list).mockImplementation((id, query) => read(id, { ...query, limit: 1 }));
  }
  const known = async () => ({
    calls: (await other.diagnoses.memo(id).sight()).map(({ summary }) => summary.status),
    cost: await readingAnswers(other).getCost({ id, query: {} }),
  });
  const before = await known();
  answer(call);
  await stateOf(home);
  const after = await known();
  expect([before.calls[0], after.calls[0]]).toEqual(["interrupted", "answered"]);
  expect(after.cost).toEqual(await readingAnswers(home).getCost({ id, query: {} }));
  expect(after.cost).not.toEqual(before.cost);
});
