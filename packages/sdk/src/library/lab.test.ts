import { execFileSync } from "node:child_process";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openRuntime } from "@context-lab/test/harness";
import { openLab, post, talk } from "@context-lab/test/library";
import { fail, hold, mockProvider } from "@context-lab/test/mock-provider";
import { postgresTest, scratchDatabase } from "@context-lab/test/postgres";
import { chat } from "@context-lab/test/proxied";
import { scratchFolder } from "@context-lab/test/scratch";
import { spooledFiles } from "@context-lab/test/spool";
import { expect, test, vi } from "vitest";

const PROMPTS = ["The database is on port 6543.", "Add a table.", "Index it.", "Connect."];
const PORT = { expect: ["port 6543"] };
const verdicts = ({ requests }) => requests.map(({ verdict }) => verdict);

test("a window's loss is traced, listed and fails a check with the trace's sentence", async () => {
  const lab = await openLab();
  await talk(lab, PROMPTS, 2);
  const [{ id, ...listed }] = await lab.list();
  expect(listed).toEqual({ title: PROMPTS[0], turns: 4, activeAt: expect.any(String), children: [] });
  const traced = await lab.trace(id.slice(0, 8), "port 6543");
  expect([verdicts(traced), traced.droppedAt]).toEqual([["sent", "sent", "sent", "left-out"], traced.requests[3].id]);
  expect((await lab.trace("latest", "port 6543", { request: 2 })).reason).not.toBe(traced.reason);
  expect(await lab.losses("latest")).toMatchObject([{ kind: "prompt", text: PROMPTS[0], request: traced.droppedAt }]);
  expect(await lab.check("latest", PORT)).toMatchObject({ ok: false, message: expect.stringContaining(traced.reason) });
  expect(await lab.check([id], { expect: "Index it" })).toMatchObject({ ok: true, message: "" });
  expect((await lab.check(id, { failOn: "info" })).message).toMatch(/^info dropped-turn: /m);
});

test("a test that runs again on its folder is judged by its own calls", async () => {
  const data = scratchFolder();
  for (const window of [2, 4, 2, 4]) {
    const lab = await openLab({ data });
    await talk(lab, PROMPTS, window);
    expect(verdicts(await lab.trace("latest", "port 6543"))).toHaveLength(4);
    expect((await lab.check("latest", PORT)).ok).toBe(window === 4);
    await lab.close();
  }
});

test.each([
  ["different", (name) => [`${name} is on port 6543.`, ...PROMPTS.slice(1)]],
  ["the same", () => PROMPTS],
])("labs that send %s prompts side by side each have their own latest", async (_name, promptsOf) => {
  const data = scratchFolder();
  const [one, other, reader] = await Promise.all([1, 2, 3].map(() => openLab({ data })));
  await Promise.all([talk(one, promptsOf("One"), 2), talk(other, promptsOf("Other"), 4)]);
  const traces = await Promise.all([one, other].map((lab) => lab.trace("latest", "port 6543")));
  expect(traces.map(verdicts)).toEqual([
    ["sent", "sent", "sent", "left-out"],
    ["sent", "sent", "sent", "sent"],
  ]);
  const listed = await reader.list();
  expect(listed).toHaveLength(2);
  expect((await reader.check("latest")).conversations[0].id).toBe(listed[0].id);
});

test("more labs than a lookup gives stay apart, though they all say the same", async () => {
  const data = scratchFolder();
  const labs = await Promise.all(Array.from({ length: 9 }, () => openLab({ data })));
  await Promise.all(labs.map((lab, at) => talk(lab, PROMPTS, at % 2 === 0 ? 4 : 1)));
  for (const [at, lab] of labs.entries()) expect((await lab.check("latest", PORT)).ok).toBe(at % 2 === 0);
  expect((await labs[0].list()).map(({ turns }) => turns)).toEqual(labs.map(() => 4));
});

test("a later lab goes on with a chat that it resumes, and takes no opening call for another lab's retry", async () => {
  const data = scratchFolder();
  const [first, later, other] = await Promise.all([1, 2, 3].map(() => openLab({ data })));
  const turns = await talk(first, PROMPTS.slice(0, 2));
  await talk(later, PROMPTS.slice(2), 4, turns);
  expect(await later.list()).toMatchObject([{ turns: 4 }]);

  const mock = await mockProvider((call) => fail(call, 500));
  for (const lab of [first, other]) await (await lab.fetch(`${mock.url}/v1/chat/completions`, post(chat("a")))).text();
  expect(await other.list()).toHaveLength(3);
});

test("a read sees a call that was not awaited, and has no answer yet", async () => {
  const [lab, mock, stop] = [await openLab(), await mockProvider(hold), new AbortController()];
  const answered = lab.fetch(`${mock.url}/v1/chat/completions`, post(chat("port 6543"), { signal: stop.signal }));
  expect(verdicts(await lab.trace("latest", "port 6543"))).toEqual(["sent"]);
  stop.abort("done");
  await expect(answered).rejects.toBe("done");
});

test("an imported file becomes the latest, and a check of an empty store fails", async () => {
  const [lab, file] = [await openLab(), join(scratchFolder(), "chat.json")];
  expect(await lab.check("latest", PORT)).toMatchObject({
    ok: false,
    message: expect.stringMatching(/no conversation/),
  });
  writeFileSync(
    file,
    JSON.stringify([
      { role: "user", content: PROMPTS[0] },
      { role: "assistant", content: "Noted." },
    ]),
  );
  const { conversations } = await lab.import(file);
  expect(await lab.check("latest", PORT)).toMatchObject({ ok: true, conversations: [{ id: conversations[0].id }] });
  await expect(lab.import(`${file}.gone`)).rejects.toThrow(/chat\.json\.gone/);
});

test("bad input is refused with its cause", async () => {
  const lab = await openLab();
  await talk(lab, ["a"]);
  for (const [use, cause] of [
    [() => openLab({ dat: "x" }), /Unrecognized key: "dat"/],
    [() => openLab("folder"), /expected object, received string/],
    [() => openLab({ data: "" }), /data: is empty/],
    [() => openLab({ data: "postgres://me:SECRET@host/db" }), /^(?!.*SECRET).*as databaseUrl/],
    [() => openLab({ databaseUrl: "mysql://me:SECRET@host/db" }), /^(?!.*SECRET).*must begin with postgres/],
    [() => lab.trace("latest"), /The text .*expected string/],
    [() => lab.trace(7, "a"), /The conversation .*expected string/],
    [() => lab.trace("latest", "a", { requests: 1 }), /Unrecognized key: "requests"/],
    [() => lab.trace("latest", "a", { request: 2 }), /1 request/],
    [() => lab.check([]), /The conversation .*is empty/],
    [() => lab.check("latest", { expects: ["a"] }), /Unrecognized key: "expects"/],
    [() => lab.check("latest", { maxTokens: "9" }), /maxTokens/],
    [() => lab.losses("zzz"), /No conversation has the id zzz/],
  ])
    await expect(use()).rejects.toMatchObject({ name: "UserError", message: expect.stringMatching(cause) });
});

test("close waits for what is under way, empties the spool, and refuses every later use", async () => {
  const data = scratchFolder();
  const lab = await openLab({ data });
  const call = ["https://model.test/v1/chat/completions", post(chat("a"))];
  const [answered, listed] = [lab.fixtureFetch(...call), lab.list()];
  await Promise.all([lab.close(), lab.close()]);
  expect([(await answered).status, (await listed).length, spooledFiles(data)]).toEqual([200, 1, []]);
  const uses = [lab.fixtureFetch(...call), lab.list(), lab.trace("a", "b"), lab.check("a"), lab.import("a")];
  await Promise.all(uses.map((use) => expect(use).rejects.toThrow("This lab is closed")));
});

test("the command's variables name the store, unless a folder is given", async () => {
  const [data, own] = [scratchFolder(), scratchFolder()];
  await openLab({ data: own }, { CONTEXT_LAB_DATA: data, CONTEXT_LAB_DATABASE_URL: "not a URL" });
  expect([readdirSync(own).includes("context-lab.db"), readdirSync(data)]).toEqual([true, []]);
  await openLab({}, { CONTEXT_LAB_DATA: data });
  expect(readdirSync(data)).toContain("context-lab.db");
});

postgresTest("on PostgreSQL, a server with another data folder gets the calls of an open lab", async () => {
  const databaseUrl = await scratchDatabase();
  const lab = await openLab({ databaseUrl, data: scratchFolder() });
  const { store, stitcher } = await openRuntime(undefined, { url: databaseUrl });
  await talk(lab, PROMPTS, 2);
  await vi.waitFor(async () => {
    await stitcher.catchUp();
    expect((await store.listConversations()).items).toMatchObject([{ turns: 4 }]);
  }, 20_000);
  expect((await lab.check("latest", PORT)).ok).toBe(false);
});

test("git passes over a store that is made inside a project", async () => {
  const project = scratchFolder();
  const git = (...args) => execFileSync("git", args, { cwd: project, encoding: "utf8", stdio: "pipe" });
  git("init");
  await talk(await openLab({ data: join(project, ".context-lab") }), PROMPTS, 2);
  expect(git("status", "--porcelain")).toBe("");
});
