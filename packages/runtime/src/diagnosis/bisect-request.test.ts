import { expect, test } from "vitest";
import { requestBody, says, user } from "../../../ingest/test/client-bodies.ts";
import { openRecorder } from "../../../ingest/test/recorder.ts";
import { FORMATS, importBody, talk } from "../../test/diagnosed.ts";
import { converse, eventsOf, openRuntime } from "../../test/harness.ts";
import { mockProvider, reply, said, upstreamsAt } from "../../test/mock-provider.ts";
import { bisectRequest } from "../index.ts";

const lastRequest = async ({ store }, id) => (await store.listRequests(id, { limit: 1000 })).items.at(-1).id;

test("it finds the turn that poisoned an answer, and the one that was overruled, and keeps its replays", async () => {
  const runtime = await openRuntime();
  const prompts = ["remember a=1", "remember gate=north", "remember b=2", "remember gate=south", "what is the gate?"];
  const { id } = await converse(runtime, ...prompts);
  const [asked, events] = [await lastRequest(runtime, id), await eventsOf(runtime, id)];
  const wrong = await bisectRequest(runtime, asked, { answerHas: "south" });
  const right = await bisectRequest(runtime, asked, { answerHas: "north" });
  expect([wrong.turns, right.turns]).toEqual([[4], [2]]);
  const { items } = await runtime.store.listRequests(id, { replays: true });
  expect(items.filter(({ replayOf }) => replayOf === asked)).toHaveLength(wrong.calls + right.calls);
  expect(await eventsOf(runtime, id)).toEqual(events);
});

test.each(FORMATS)("it finds a turn that a captured request in %s had dropped", async (format) => {
  const recorder = await openRecorder(format);
  const script = [...talk(1, 2), user("remember gate=north"), says("Saved."), ...talk(4, 7)];
  await recorder.play(script);
  const asked = await recorder.call([...script.slice(-4), user("what is the gate?")], says("No idea."));
  expect((await bisectRequest(recorder.runtime, asked, { answerHas: "gate=north" })).turns).toEqual([3]);
});

test("among 200 imported turns, it finds one or two whose answer stands in none of them", async () => {
  const mock = await mockProvider((call) => {
    const has = (turn) => call.body.includes(`invoice ${turn}.`);
    reply(call, said(`${has(137) ? "violet" : ""} ${has(23) && has(171) ? "amber" : ""} done`));
  });
  const runtime = await openRuntime(undefined, { upstreams: upstreamsAt(mock.url) });
  const asked = await lastRequest(runtime, await importBody(runtime, requestBody("openai-chat", talk(1, 201))));
  const one = await bisectRequest(runtime, asked, { answerHas: "violet", model: "mock/small" });
  const two = await bisectRequest(runtime, asked, { answerHas: "amber", model: "mock/small" });
  expect([one.turns, two.turns, mock.calls.length]).toEqual([[137], [23, 171], one.calls + two.calls]);
  expect(one.calls).toBeLessThanOrEqual(20);
  expect(two.calls).toBeLessThanOrEqual(40);
});
