import { execFileSync } from "node:child_process";
import { createGzip } from "node:zlib";
import { run } from "@context-lab/sdk";
import { serveRuntime, watchChanges } from "@context-lab/test/api-client";
import { command } from "@context-lab/test/command";
import { openRuntime } from "@context-lab/test/harness";
import { hold, mockProvider, said, streamOf, upstreamsAt } from "@context-lab/test/mock-provider";
import { allRequests, begin, CHAT, chat, endedRequests, partOf, serveProxy } from "@context-lab/test/proxied";
import { scratchFolder } from "@context-lab/test/scratch";
import { lockStore, spooledFiles, spooledText } from "@context-lab/test/spool";
import { build } from "esbuild";
import { expect, test, vi } from "vitest";
import { RELAY_BUNDLE } from "../../../../scripts/build.mjs";

const SSE = { "content-type": "text/event-stream" };

/** A provider and its client in one program. It prints the reply that it got through the proxy. */
const PROVIDER_AND_CLIENT = `
const [port, proxy, body] = process.argv.slice(1);
const provider = require("node:http").createServer((request, response) => request.pipe(response));
provider.listen(port, "127.0.0.1", async () => {
  console.log(await (await fetch(proxy, { method: "POST", body })).text());
  process.exit();
});`;

test("invariant 11: a call is relayed while the API's thread does nothing at all", async () => {
  const { url, api, mock } = await serveProxy();
  mock.close();
  const args = ["-e", PROVIDER_AND_CLIENT, new URL(mock.url).port, url + CHAT, chat("a")];
  // This thread is the API's, and it is blocked until the program has ended.
  expect(`${execFileSync(process.execPath, args, { timeout: 60_000 })}`).toBe(`${chat("a")}\n`);
  expect(await allRequests(api)).toHaveLength(1);
});

test("invariant 11: calls are relayed while the store is locked, and any process then finds them in order", async () => {
  const { api, runtime } = await serveProxy();
  const unlock = lockStore(runtime.folder);
  const messages = [];
  for (const content of ["one", "two", "three"]) {
    messages.push({ role: "user", content });
    messages.push((await api(`POST ${CHAT}`, { model: "m", messages })).body.choices[0].message);
  }
  expect(spooledFiles(runtime.folder)).toHaveLength(3);
  unlock();
  const other = await serveRuntime(await openRuntime(runtime.folder));
  expect(await allRequests(other.api)).toMatchObject([1, 2, 3].map((turn) => ({ turn, status: "answered" })));
  expect(spooledFiles(runtime.folder)).toEqual([]);
});

test("invariant 11: the relay's thread has no database, tokenizer or analysis", async () => {
  const { metafile } = await build({ ...RELAY_BUNDLE, write: false, metafile: true });
  const [{ inputs, imports }] = Object.values(metafile.outputs);
  const sources = [
    ...Object.keys(inputs).filter((path) => inputs[path].bytesInOutput > 0),
    ...imports.map(({ path }) => path),
  ];
  expect(sources).toContain("packages/capture/src/proxy/record.ts");
  const heavy = /better-sqlite3|kysely|node_modules\/pg|gpt-tokenizer|packages\/(analysis|history|request|lab)\//;
  expect(sources.filter((source) => heavy.test(source))).toEqual([]);
});

test.each([
  ["plain", {}],
  ["compressed", { "content-encoding": "gzip" }],
])("no credential reaches the spool from a %s error that quotes it across pieces", async (name, encoding) => {
  const { url, api, mock, runtime } = await serveProxy(hold);
  const unlock = lockStore(runtime.folder);
  const client = begin(url, `${CHAT}?key=SECRET-query`, chat("a"), { authorization: "Bearer SECRET-header" });
  const { response } = await mock.call(1);
  response.writeHead(401, { ...encoding, "set-cookie": "s=SECRET-set" });
  const out = name === "plain" ? response : createGzip();
  if (out !== response) out.pipe(response);
  for (const [piece, shown] of [
    ["Bad key SECRET-he", "Bad key "],
    ["ader in SECRET-q", "[credential] in "],
    ["uery.", "[credential]."],
  ]) {
    out.write(piece);
    out.flush?.();
    await vi.waitUntil(() => spooledText(runtime.folder).endsWith(`${shown}{"kind":"piece"}`), 20_000);
  }
  out.end();
  await client.rest();
  expect(spooledText(runtime.folder)).not.toContain("SECRET");
  unlock();
  expect(`${await partOf(api, (await endedRequests(api))[0], "response")}`).toBe(
    "Bad key [credential] in [credential].",
  );
});

test("what a model says is stored as it is, though a dummy key is a word of it", async () => {
  const { api } = await serveProxy(({ response }) => response.end("A key is not-needed"));
  await api(`POST ${CHAT}`, chat("a"), { "x-api-key": "not-needed" });
  expect(`${await partOf(api, (await endedRequests(api))[0], "response")}`).toBe("A key is not-needed");
});

test("a conversation that another process deletes in flight leaves nothing in the spool, and does not come back", async () => {
  const { url, api, mock, runtime } = await serveProxy(hold);
  const other = await serveRuntime(await openRuntime(runtime.folder));
  const until = await watchChanges(other.url);
  const client = begin(url, CHAT, chat("Forget me.", { stream: true }));
  const { response } = await mock.call(1);
  const events = streamOf("openai-chat", [said("Forgotten.")]);
  response.writeHead(200, SSE).write(events.slice(0, -1).join(""));
  // The other process shows the reply as it arrives, too.
  await until("Forgotten.");
  const [{ conversation }] = await allRequests(other.api);
  expect(spooledText(runtime.folder)).toMatch(/Forget me.*Forgotten/s);
  expect((await other.api(`DELETE /api/conversations/${conversation}`)).status).toBeLessThan(300);
  expect(spooledFiles(runtime.folder)).toEqual([]);
  response.end(events.at(-1));
  expect(`${await client.rest()}`).toBe(events.join(""));
  expect([spooledFiles(runtime.folder), await allRequests(api)]).toEqual([[], []]);
});

test("copy takes the calls that only the spool has", async () => {
  const mock = await mockProvider();
  const runtime = await openRuntime(undefined, { upstreams: upstreamsAt(mock.url) });
  // This server never hands its calls to the store.
  const idle = await serveRuntime({ ...runtime, stitcher: { catchUp: async () => undefined } });
  await idle.api(`POST ${CHAT}`, chat("a"));
  expect(spooledFiles(runtime.folder)).toHaveLength(1);
  const { value } = await command(runtime.folder, ["copy", "--json", "--to", scratchFolder()]);
  expect(value).toMatchObject({ ok: true, rows: { requests: 1 } });
});

test("a delete takes along a later call of the conversation that only the spool has", async () => {
  const runtime = await openRuntime(undefined, { upstreams: upstreamsAt((await mockProvider()).url) });
  const { api } = await serveRuntime({ ...runtime, stitcher: { catchUp: async () => undefined } });
  const ask = (text) => api(`POST ${CHAT}`, chat(text), { "x-context-lab-conversation": "Named" });
  await ask("first");
  await runtime.stitcher.catchUp();
  const [{ conversation }] = await allRequests(api);
  await ask("second");
  expect(spooledFiles(runtime.folder)).toHaveLength(1);
  await run(runtime, "deleteConversation", conversation, {});
  await runtime.stitcher.catchUp();
  expect([spooledFiles(runtime.folder), await allRequests(api)]).toEqual([[], []]);
});
