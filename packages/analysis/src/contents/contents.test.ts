import { listStacks, requestContents, requestManifest, stackOf, tokensByGroup } from "@context-lab/analysis";
import { OfflineLab } from "@context-lab/api";
import { FORMATS } from "@context-lab/core";
import { calls, replyBody, requestBody, result, says, user } from "@context-lab/test/client-bodies";
import { anew, withoutDerived } from "@context-lab/test/derived";
import { counted, named } from "@context-lab/test/diagnosed";
import { exported, pageDataIn } from "@context-lab/test/exports";
import { anyLog } from "@context-lab/test/generated-logs";
import { anyPiLog, anyTranscript } from "@context-lab/test/generated-transcripts";
import { converse, openRuntime } from "@context-lab/test/harness";
import { ClaudeLog, CodexLog, jsonLines, use } from "@context-lab/test/log-writers";
import { importedLog } from "@context-lab/test/logs";
import { Recorder } from "@context-lab/test/recorder";
import { seeded } from "@context-lab/test/seeded";
import { importContents } from "@context-lab/test/transcripts";
import fc from "fast-check";
import { expect, test, vi } from "vitest";

const RULES = "<system-reminder>\nContents of /srv/jam/CLAUDE.md:\n\nLabel each pot.\n</system-reminder>";
const SYSTEM = "You make jam.\nInstructions from: /srv/jam/AGENTS.md\nStir it all the time.";
const namesOf = ({ items }, wanted) => items.filter(({ kind }) => kind === wanted).map(({ name }) => name);

/** Every round's items add up to its manifest, and its stack has the same tokens in each group. */
async function expectAgreement(reader, id) {
  const rounds = (await reader.store.listRequests(id)).items.filter(({ purpose }) => purpose === "round");
  const stacks = await listStacks(reader, id);
  expect(stacks).toHaveLength(rounds.length);
  for (const [at, round] of rounds.entries()) {
    const { items } = await requestContents(reader, round.id);
    const known = items.filter(({ kind }) => kind !== "unknown").reduce((sum, { tokens }) => sum + tokens, 0);
    expect(known).toBe((await requestManifest(reader, round.id)).tokens.input);
    expect(tokensByGroup(stacks[at], round.usage?.input), `round ${at + 1}`).toEqual(stackOf(items));
  }
  return stacks;
}

test.each([
  ["log", anyLog.map(({ records }) => jsonLines(records))],
  ["pi log", anyPiLog],
  ["transcript", anyTranscript],
])("the contents of a %s add up, and agree with its stacks", async (_, any) => {
  const runtime = await openRuntime();
  const property = fc.asyncProperty(any, async (content) => {
    await expectAgreement(runtime, (await importContents(runtime, content)).conversations[0].id);
  });
  await fc.assert(property, seeded(25));
});

test.each(FORMATS)("so do those of a capture in %s, in an exported page too", async (format) => {
  const recorder = new Recorder(await openRuntime(), format);
  const script = [
    user(RULES),
    user("Where is the tea?"),
    calls("a"),
    result("a"),
    says("North."),
    user("And jam?"),
    says("South."),
  ];
  const requests = await recorder.play(script, undefined, () => ({ system: SYSTEM, ...named() }));
  const id = await recorder.home(requests[0]);
  const stacks = await expectAgreement(recorder.runtime, id);
  const contents = await requestContents(recorder.runtime, requests.at(-1));
  expect(namesOf(contents, "rules").sort()).toEqual(["/srv/jam/AGENTS.md", "/srv/jam/CLAUDE.md"]);
  const { inspector } = new OfflineLab(pageDataIn(await exported(recorder.runtime, id, "html")));
  expect(await listStacks(inspector, id)).toEqual(stacks);
  expect(await requestContents(inspector, requests.at(-1))).toEqual(contents);
});

test("a transcript has its rule file in the same message as the prompt", async () => {
  const runtime = await openRuntime();
  const body = requestBody("anthropic-messages", [user(RULES), user("Where is the tea?"), says("North.")]);
  const [{ id }] = (await importContents(runtime, body)).conversations;
  await expectAgreement(runtime, id);
  const contents = await requestContents(runtime, (await runtime.store.listRequests(id)).items[0].id);
  expect(namesOf(contents, "rules")).toEqual(["/srv/jam/CLAUDE.md"]);
  expect(namesOf(contents, "prompt")).toEqual(["Where is the tea?"]);
});

test("a lab has its skills and its live view, and what a person types there is never a rule file", async () => {
  const runtime = await openRuntime();
  const { id, turns } = await converse(runtime, "remember codeword=amber", RULES);
  await expectAgreement(runtime, id);
  const contents = await requestContents(runtime, turns[1].requests.at(-1));
  expect(namesOf(contents, "rules")).toEqual([]);
  expect(namesOf(contents, "skills")).toEqual(["Skill list"]);
  expect(namesOf(contents, "injected")).toContain("Live view");
  expect(namesOf(contents, "prompt")).toHaveLength(2);
});

test("a tool says its MCP server, and whether any round calls it", async () => {
  const recorder = new Recorder(await openRuntime(), "anthropic-messages");
  const own = ["locate", "mcp__shop_desk__find", "mcp__shop_desk__file"];
  const tools = [
    ...own.map((name) => ({ name, input_schema: { type: "object", properties: {} } })),
    { type: "web_search_20250305", name: "web_search" },
  ];
  const call = async (messages, reply) => {
    const id = await recorder.save({ ...requestBody(recorder.format, messages), tools }, named());
    return recorder.end(id, replyBody(recorder.format, reply));
  };
  const toolsOf = async (id) => {
    const { items } = await requestContents(recorder.runtime, id);
    return Object.fromEntries(
      items.filter(({ kind }) => kind === "tools").map(({ name, server, calls }) => [name, [server, calls]]),
    );
  };
  const first = await call([user("Hello.")], says("Hello to you."));
  expect((await toolsOf(first)).mcp__shop_desk__find).toEqual(["shop_desk", 0]);
  await call(
    [user("Hello."), says("Hello to you."), user("Find it.")],
    says("", { calls: [{ id: "a", name: own[1], input: {} }] }),
  );
  expect(await toolsOf(first)).toEqual({
    locate: [undefined, 0],
    mcp__shop_desk__find: ["shop_desk", 1],
    mcp__shop_desk__file: ["shop_desk", 0],
    // The provider runs this tool inside a reply, so no event would show a call of it.
    web_search: [undefined, undefined],
  });
});

test("only what is not on record is unknown: a provider that counts a whole capture higher leaves nothing unknown", async () => {
  const recorder = new Recorder(await openRuntime(), "openai-responses");
  const reply = counted(recorder.format, says("North."), 5000);
  const whole = await requestContents(recorder.runtime, await recorder.call([user("Where?")], reply, named("a")));
  expect(whole).toMatchObject({ reported: 5000, hasGaps: false });
  expect(namesOf(whole, "unknown")).toEqual([]);

  const request = await recorder.call([user("Why?")], reply, { previous_response_id: "resp_lost", ...named("b") });
  const { items, estimated } = await requestContents(recorder.runtime, request);
  expect(items[0]).toMatchObject({ kind: "unknown", name: "Held by the provider", tokens: 5000 - estimated });
  await expectAgreement(recorder.runtime, await recorder.home(request));
});

test("a log names its results by file, with the event of each copy, and the rest of the provider's count is unknown", async () => {
  const log = new ClaudeLog();
  log.user("Count the pots.");
  for (const id of ["a", "b"]) {
    log.reply([use(id, "Read", { file_path: "/srv/pots.txt" })]);
    log.result(id, "1\tplum");
  }
  log.reply("Two.", { input: 9000 });
  const { runtime, requests, events } = await importedLog(log);
  const { items, estimated } = await requestContents(runtime, requests.at(-1).id);
  const results = events.filter(({ type }) => type === "tool.result").map(({ seq }) => seq);
  expect(items.filter(({ kind }) => kind === "result")).toMatchObject([
    { name: "Read /srv/pots.txt", tool: "Read", blocks: 2, events: results },
  ]);
  expect(items[0]).toMatchObject({ kind: "unknown", name: "Not in the log", tokens: 9000 - estimated });
});

test("a Codex log's tools are called through their namespaces, and another agent's message is no call", async () => {
  const log = new CodexLog();
  const tools = ["shell", "wait"].map((name) => ({
    type: "function",
    name,
    parameters: { type: "object", properties: {} },
  }));
  log.item({ type: "additional_tools", role: "developer", tools: [{ type: "namespace", name: "functions", tools }] });
  log.user("Count the pots.");
  log.step("12");
  log.item({
    type: "agent_message",
    author: "/root/taster",
    recipient: "/root",
    content: [{ type: "input_text", text: "Sweet." }],
  });
  log.reply("Twelve.");
  const { runtime, id, requests } = await importedLog(log);
  await expectAgreement(runtime, id);
  const contents = await requestContents(runtime, requests.at(-1).id);
  const defined = contents.items.filter(({ kind }) => kind === "tools");
  expect(Object.fromEntries(defined.map(({ name, calls }) => [name, calls]))).toEqual({
    functions_shell: 1,
    functions_wait: 0,
  });
  expect(namesOf(contents, "injected")).toEqual(["agent_message"]);
});

test("a log's stacks count each text once, and the next process reads them from the store", async () => {
  const log = new ClaudeLog();
  for (let turn = 1; turn <= 60; turn++) log.turn(`Question ${turn}?`, `Answer ${turn}.`);
  const { runtime, id } = await importedLog(log);
  const countingIn = (reader) => {
    const texts = [];
    const { count } = runtime.meter.tally(id);
    const tally = () => ({
      count: (asked) => {
        texts.push(...asked);
        return count(asked);
      },
    });
    return { texts, reader: { ...reader, meter: { tally } } };
  };
  const first = countingIn(anew(runtime));
  const stacks = await listStacks(first.reader, id);
  expect(first.texts).toHaveLength(119);
  await vi.waitFor(async () => {
    const next = countingIn(anew(runtime));
    expect(await listStacks(next.reader, id)).toEqual(stacks);
    expect(next.texts).toEqual([]);
  });
  expect(await listStacks(withoutDerived(runtime), id)).toEqual(stacks);
});

test("a capture's stacks grow by its new rounds, and read no body", async () => {
  const recorder = new Recorder(await openRuntime(), "anthropic-messages");
  const { store } = recorder;
  const read = { manifests: 0, bodies: 0 };
  const reader = store.requestReader.bind(store);
  vi.spyOn(store, "requestReader").mockImplementation(() => {
    const real = reader();
    return Object.assign(Object.create(real), {
      provenances(ids) {
        read.manifests += ids.length;
        return real.provenances(ids);
      },
      saved(id) {
        read.bodies++;
        return real.saved(id);
      },
    });
  });
  const messages = [user(RULES)];
  for (let turn = 1; turn <= 5; turn++) {
    messages.push(user(`Question ${turn}?`));
    const request = await recorder.call(messages, says(`Answer ${turn}.`), { system: SYSTEM, ...named() });
    messages.push(says(`Answer ${turn}.`));
    Object.assign(read, { manifests: 0, bodies: 0 });
    expect(await listStacks(recorder.runtime, await recorder.home(request))).toHaveLength(turn);
    expect(read).toEqual({ manifests: 1, bodies: 0 });
  }
});
