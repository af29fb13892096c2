import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { isStoreFile } from "@context-lab/files";
import { copyStore, openStore, SpoolWriter, spoolFolder } from "@context-lab/store";
import { queryValue } from "@context-lab/test/database-file";
import { NOW, openRuntime } from "@context-lab/test/harness";
import { postgresTest, scratchDatabase } from "@context-lab/test/postgres";
import { chat } from "@context-lab/test/proxied";
import { scratchFolder } from "@context-lab/test/scratch";
import { spooledFiles } from "@context-lab/test/spool";
import { expect, onTestFinished, test } from "vitest";

const at = NOW.toISOString();
const exchange = { upstream: "mock", url: null, path: "/v1/chat/completions", headers: {} };
const FACTS = { at, format: "openai-chat", purpose: "round", naming: null, exchange };
const PIECES = ["one ", "two ", "three"];

function relayOf({ spoolFolder: folder }) {
  const writer = new SpoolWriter(folder, (error) => expect.unreachable(String(error)));
  onTestFinished(() => writer.close());
  return {
    close: () => writer.close(),
    /** Returns the function that ends the call. */
    async begin(text) {
      const call = await writer.begin(FACTS, [Buffer.from(chat(text))]);
      call.append({ kind: "head", head: { status: 200, headers: {} } });
      for (const piece of PIECES) call.append({ kind: "piece" }, [Buffer.from(piece)]);
      return () => call.append({ kind: "end", at, broken: null });
    },
  };
}

async function requestsOf({ store, stitcher }) {
  await stitcher.catchUp();
  const { items } = await store.listConversations({});
  return (await Promise.all(items.map(async ({ id }) => (await store.listRequests(id)).items))).flat();
}

const replyOf = async ({ store }, { id }) => `${Buffer.from((await store.getResponse(id)).response?.body ?? "")}`;

test("a file that is cut off anywhere gives the records that are whole, and nothing else", async () => {
  const runtime = await openRuntime();
  const relay = relayOf(runtime);
  (await relay.begin("a"))();
  relay.close();
  const [file] = spooledFiles(runtime.folder);
  const whole = readFileSync(file);
  const seen = [];
  const endOf = (text) => whole.lastIndexOf(text) + text.length;
  const bodyEnd = endOf(`${basename(file)}"}`);
  const ends = [bodyEnd, ...PIECES.map((piece) => endOf(`${piece}{"kind":"piece"}`)), whole.length];
  for (const length of [0, 5, ...ends.flatMap((end) => [end - 1, end])]) {
    const other = await openRuntime();
    const copy = file.replace(runtime.folder, other.folder);
    cpSync(dirname(file), dirname(copy), { recursive: true });
    // A loss of power may leave zeros after what was written.
    writeFileSync(copy, Buffer.concat([whole.subarray(0, length), Buffer.alloc(length === bodyEnd ? 99 : 0)]));
    expect(await other.store.verify()).toEqual([]);
    const [request] = await requestsOf(other);
    seen.push(request ? `${request.status}: ${await replyOf(other, request)}` : null);
    expect(readdirSync(other.spoolFolder)).toEqual([]);
  }
  const cut = ["", "one ", "one two ", "one two three"].flatMap((text) => Array(2).fill(`interrupted: ${text}`));
  expect(seen).toEqual([null, null, null, ...cut, "answered: one two three"]);
});

test("a damaged file stays, is named by verify, and keeps no later call waiting", async () => {
  const runtime = await openRuntime();
  const relay = relayOf(runtime);
  for (const text of ["first", "second"]) (await relay.begin(text))();
  relay.close();
  const [file] = spooledFiles(runtime.folder);
  writeFileSync(file, readFileSync(file, "latin1").replace("first", "fir5t"), "latin1");
  expect(await requestsOf(runtime)).toHaveLength(1);
  expect(await runtime.store.verify()).toEqual([expect.stringContaining(file)]);
});

async function takeTogether(options) {
  const folder = scratchFolder();
  const runtimes = [];
  for (const _ of [1, 2, 3]) runtimes.push(await openRuntime(folder, options));
  const relay = relayOf(runtimes[0]);
  const ends = [];
  for (let number = 0; number < 6; number++) ends.push(await relay.begin(`call ${number}`));
  for (const end of ends.slice(0, 3)) end();
  await Promise.all(runtimes.map(({ store }) => store.spool.take()));
  expect(spooledFiles(folder)).toHaveLength(3);
  for (const end of ends.slice(3)) end();
  for (const requests of await Promise.all(runtimes.map(requestsOf)))
    expect(requests).toMatchObject(ends.map(() => ({ status: "answered" })));
  expect(spooledFiles(folder)).toEqual([]);
}

test("processes that take one spool together store each call once", () => takeTogether({}));
postgresTest("and so they do on PostgreSQL", async () => takeTogether({ url: await scratchDatabase() }));

test("a deleted call does not come back from a file that a kill has left", async () => {
  const runtime = await openRuntime();
  (await relayOf(runtime).begin("a"))();
  const [file] = spooledFiles(runtime.folder);
  const left = readFileSync(file);
  const [{ conversation }] = await requestsOf(runtime);
  await runtime.store.deleteConversation(conversation);
  writeFileSync(file, left);
  expect(await requestsOf(await openRuntime(runtime.folder))).toEqual([]);
  expect(existsSync(file)).toBe(false);
});

test("receipts do not pile up, and none outlasts its relay", async () => {
  const runtime = await openRuntime();
  const relay = relayOf(runtime);
  const receipts = () => queryValue(runtime.folder, "select count(*) from spool_receipts");
  for (let number = 0; number < 80; number++) {
    (await relay.begin("a"))();
    await runtime.store.spool.take();
  }
  expect(receipts()).toBeLessThan(20);
  relay.close();
  await runtime.store.recover();
  expect([receipts(), readdirSync(runtime.spoolFolder)]).toEqual([0, []]);
});

test("a relay of another container counts as running until its folder has gone untouched", async () => {
  const runtime = await openRuntime();
  await relayOf(runtime).begin("a");
  const own = dirname(spooledFiles(runtime.folder)[0]);
  const foreign = join(dirname(own), basename(own).replace(/^\w+/, "0".repeat(12)));
  renameSync(own, foreign);
  expect(await requestsOf(runtime)).toMatchObject([{ status: "saved" }]);
  utimesSync(foreign, 0, 0);
  const [request] = await requestsOf(runtime);
  expect([request.status, await replyOf(runtime, request)]).toEqual(["interrupted", PIECES.join("")]);
});

test("a copy that is put in the original's place does not take a call again", async () => {
  const runtime = await openRuntime();
  const end = await relayOf(runtime).begin("a");
  await runtime.stitcher.catchUp();
  const copy = scratchFolder();
  await copyStore(runtime.folder, copy);
  end();
  cpSync(runtime.spoolFolder, spoolFolder(copy), { recursive: true });
  expect(await requestsOf(await openRuntime(copy))).toMatchObject([{ status: "answered" }]);
});

test.skipIf(process.platform === "win32")(
  "only its owner can read a spool, and mounts and imports pass over it",
  async () => {
    const folder = scratchFolder();
    await (await openStore(folder)).close();
    await relayOf({ spoolFolder: spoolFolder(folder) }).begin("a");
    const [file] = spooledFiles(folder);
    const paths = [file, dirname(file), spoolFolder(folder), join(folder, "spool")];
    expect(paths.map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o700, 0o700, 0o700]);
    expect(isStoreFile(basename(file))).toBe(true);
  },
);

test("each store of a data folder has its own spool, whatever its password", () => {
  const stores = [undefined, "postgres://me@a/one", "postgres://me@a/two", "postgres://me@a:1/one"];
  const sockets = ["postgres://me@/one?host=/a", "postgres://me@/one?host=/b"];
  expect(new Set([...stores, ...sockets].map((url) => spoolFolder("data", url))).size).toBe(6);
  expect(spoolFolder("data", "postgres://me:password@a/one?sslmode=require")).toBe(spoolFolder("data", stores[1]));
});
