import { blockText, FORMATS } from "@context-lab/core";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { edited, edits, scratched, scratches, unlessRefused } from "../../core/test/damage.ts";
import { seeded } from "../../core/test/seeded.ts";
import { richReply, richRequest } from "../test/samples.ts";
import { admitRequest, CODECS, decodeRequest, jsonBytes, judgeResponse } from "./index.ts";
import { DONE, readEvents } from "./streams/events.ts";

/** The bytes of a value, damaged in its structure or as bytes. */
const damaged = (value, write = jsonBytes) =>
  fc.oneof(
    { weight: 4, arbitrary: edits.map((list) => write(edited(value, list))) },
    scratches.map((list) => scratched(write(value), list)),
  );

function expectWellFormed(blocks) {
  for (const block of blocks) {
    expect(blockText(block)).toBeTypeOf("string");
    for (const name of ["id", "name", "text", "arguments", "url"])
      if (name in block) expect(block[name], name).toBeTypeOf("string");
  }
}

function expectJudged(format, bytes) {
  const { text, blocks, usage } = judgeResponse(format, 200, bytes);
  expect(text).toBeTypeOf("string");
  expectWellFormed(blocks);
  const counts = Object.values(usage ?? {}).filter((count) => count !== null);
  expect(counts.filter((count) => !Number.isSafeInteger(count) || count < 0)).toEqual([]);
}

describe.each(FORMATS)("%s", (format) => {
  test("a damaged request is read as well-formed blocks, or refused with a reason", async () => {
    const property = fc.asyncProperty(damaged(richRequest(format)), async (bytes) => {
      const blocks = await unlessRefused(() => decodeRequest(format, bytes));
      expectWellFormed(blocks ?? []);
      const admission = admitRequest(format, bytes);
      if (admission.ok) expect(admission.blocks).toHaveLength(blocks.length);
      else expect(admission.reason).toMatch(/\w/);
    });
    await fc.assert(property, seeded(300));
  });

  test("a damaged reply gets a verdict, and its counts are whole numbers", () => {
    fc.assert(
      fc.property(damaged(richReply(format)), (bytes) => expectJudged(format, bytes)),
      seeded(300),
    );
  });

  test("so does a damaged stream", () => {
    const stream = CODECS[format].stream.write(richReply(format), { stream_options: { include_usage: true } });
    const events = readEvents(stream.join("")).filter((event) => event !== DONE);
    const write = (list) => Buffer.from(list.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
    fc.assert(
      fc.property(damaged(events, write), (bytes) => expectJudged(format, bytes)),
      seeded(300),
    );
  });
});
