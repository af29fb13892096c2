import { requestManifest } from "@context-lab/analysis";
import { OfflineLab } from "@context-lab/api";
import { FORMATS } from "@context-lab/core";
import { chat } from "@context-lab/test/chats";
import { user } from "@context-lab/test/client-bodies";
import { exported, pageDataIn } from "@context-lab/test/exports";
import { anyLog } from "@context-lab/test/generated-logs";
import { anyPiLog, anyTranscript } from "@context-lab/test/generated-transcripts";
import { openRuntime } from "@context-lab/test/harness";
import { jsonLines } from "@context-lab/test/log-writers";
import { Recorder } from "@context-lab/test/recorder";
import { seeded } from "@context-lab/test/seeded";
import { importContents } from "@context-lab/test/transcripts";
import fc from "fast-check";
import { expect, test } from "vitest";

async function sizesIn(reader, id) {
  const requests = (await reader.store.listRequests(id)).items;
  const manifests = [];
  for (const request of requests) manifests.push((await requestManifest(reader, request.id)).partTokens);
  expect(requests.map(({ partTokens }) => partTokens)).toEqual(manifests);
  return { requests: manifests, turns: (await reader.store.listTurns(id)).items.map(({ tokens }) => tokens) };
}

async function expectOneSize(runtime, other, id) {
  const sizes = await sizesIn(runtime, id);
  expect(sizes.requests).not.toEqual([]);
  expect(await sizesIn(new OfflineLab(pageDataIn(await exported(runtime, id, "html"))).inspector, id)).toEqual(sizes);
  const [copy] = (await importContents(other, await exported(runtime, id))).conversations;
  expect(await sizesIn(other, copy.id)).toEqual(sizes);
}

test.each([
  ["log", anyLog.map(({ records }) => jsonLines(records))],
  ["pi log", anyPiLog],
  ["transcript", anyTranscript],
])("a %s's requests and turns have one size in the list, the manifest, the export and after import", async (_, any) => {
  const runtime = await openRuntime();
  const other = await openRuntime();
  const property = fc.asyncProperty(any, async (content) => {
    const [{ id }] = (await importContents(runtime, content)).conversations;
    await expectOneSize(runtime, other, id);
  });
  await fc.assert(property, seeded(20));
});

test("so do a capture's, whatever window its agent sends", async () => {
  const runtime = await openRuntime();
  const other = await openRuntime();
  let run = 0;
  const property = fc.asyncProperty(fc.constantFrom(...FORMATS), fc.nat(3), async (format, window) => {
    const recorder = new Recorder(runtime, format);
    const send = (messages, round) => [user(`Summary ${round} of the chat.`), ...messages.slice(-2 * window - 1)];
    const named = { headers: { "session-id": `run ${++run}` } };
    const [request] = await recorder.play(chat(4), send, () => named);
    await expectOneSize(runtime, other, await recorder.home(request));
  });
  await fc.assert(property, seeded(5));
});
