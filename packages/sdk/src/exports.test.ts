import { converse, openRuntime } from "@context-lab/test/harness";
import { strFromU8, unzipSync } from "fflate";
import { expect, test } from "vitest";
import { reviewExport, streamExports } from "./exports.ts";

const PASSWORD = "Wd41x7Gq2Lp9Tail";
const WATCH = { cancel: new AbortController().signal, onProgress: () => undefined };

test("a secret that one conversation names goes from all that are exported with it, unless it is kept", async () => {
  const lab = await openRuntime();
  const ids = [];
  for (const prompt of [`Try ${PASSWORD} then`, `DB_PASSWORD=${PASSWORD}`]) ids.push((await converse(lab, prompt)).id);
  async function holdIt(keep) {
    const pieces = [];
    await streamExports(lab, { ids, format: "json", keep }, { ...WATCH, write: async (piece) => pieces.push(piece) });
    return Object.values(unzipSync(Buffer.concat(pieces))).map((file) => strFromU8(file).includes(PASSWORD));
  }
  const [bare, named] = await Promise.all(ids.map((id) => reviewExport(lab, { id, input: {} }, WATCH)));
  expect([bare.items.length, named.items.length]).toEqual([0, 1]);
  expect(await holdIt([])).toEqual([false, false]);
  expect(await holdIt([named.items[0].id])).toEqual([true, true]);
});
