import { fromBytes } from "@context-lab/core";
import { calls, result, says, user } from "@context-lab/test/client-bodies";
import { withoutDerived } from "@context-lab/test/derived";
import { FORMATS, importText, named } from "@context-lab/test/diagnosed";
import { openRuntime } from "@context-lab/test/harness";
import { ClaudeLog, jsonLines } from "@context-lab/test/log-writers";
import { Recorder } from "@context-lab/test/recorder";
import { seeded } from "@context-lab/test/seeded";
import fc from "fast-check";
import { expect, test } from "vitest";
import { openRequest } from "../conversation/requests.ts";
import { trace } from "../trace/trace.ts";
import { listDrops, listLosses } from "./losses.ts";

/** Few, and some inside others, so that they often survive in another message or only as part of another word. */
const WORDS = ["7311", "173110", "Ines", "Inessa", "db/seed.sql", "seed.sql", "KT-1930", "rate_limit", "rate\\_limit"];
const sentence = fc.oneof(
  fc.subarray(WORDS, { minLength: 1, maxLength: 2 }).map((words) => `Take ${words.join(" and ")} along.`),
  fc.constantFrom("Never push to main.", "Pushing is fine.", "端口是7311。", "Noted."),
);
const turns = fc.array(
  fc.record({ prompt: sentence, output: sentence, reply: sentence, summary: fc.option(sentence, { freq: 2 }) }),
  { minLength: 3, maxLength: 5 },
);

/** Gives how many losses it has checked. */
async function expectAgreement(runtime, id) {
  const losses = await listLosses(runtime, id);
  for (const { trace: sought, request, text, gone, back, event } of losses) {
    const traced = await trace(runtime, id, sought, request);
    const verdictIn = (wanted) => traced.requests.find((each) => each.id === wanted).verdict;
    expect(verdictIn(request)).toMatch(/^(left-out|altered)$/);
    expect(traced.events).toContain(event);
    const bytes = fromBytes((await openRequest(runtime, request)).body).toLowerCase();
    for (const { start, end } of gone)
      expect(bytes.split(/[^\w./-]+|\.(?!\w)/)).not.toContain(text.slice(start, end).toLowerCase());
    const numberOf = (wanted) => traced.requests.findIndex((each) => each.id === wanted);
    if (back) expect(numberOf(back.request)).toBeGreaterThan(numberOf(request));
  }
  return losses.length;
}

test("invariant 10: no loss of a capture is in its request's bytes, and watching it live changes nothing", async () => {
  const runtime = await openRuntime();
  let checked = 0;
  let runs = 0;
  const agent = fc.record({
    format: fc.constantFrom(...FORMATS),
    window: fc.integer({ min: 1, max: 3 }),
    clears: fc.boolean(),
  });
  await fc.assert(
    fc.asyncProperty(turns, agent, fc.constantFrom(...WORDS), async (script, { format, window, clears }, stop) => {
      const recorder = new Recorder(runtime, format);
      // A member of the body holds a word that no block shows.
      const options = { ...named(`run ${++runs}`), metadata: { note: `stop at ${stop}` } };
      let past = [];
      let id = "";
      for (const [at, { prompt, output, reply, summary }] of script.entries()) {
        const step = [user(`${prompt} (${runs}.${at})`), calls(`c${at}`), result(`c${at}`, output)];
        id = await recorder.home(await recorder.call([...past.flat(), step[0]], step[1], options));
        await recorder.call([...past.flat(), ...step], says(reply), options);
        await listDrops(runtime, id);
        const kept = [...step.with(2, clears ? result(`c${at}`, "[cleared]") : step[2]), says(reply)];
        past = summary ? [[user(`Summary of the conversation so far: ${summary}`)]] : [...past, kept].slice(-window);
      }
      checked += await expectAgreement(runtime, id);
      expect(await listDrops(runtime, id)).toEqual(await listDrops(withoutDerived(runtime), id));
    }),
    seeded(12),
  );
  expect(checked).toBeGreaterThan(20);
});

test("invariant 10: no loss of a log is in its request, and a number that left it is listed", async () => {
  const runtime = await openRuntime();
  let checked = 0;
  let runs = 0;
  await fc.assert(
    fc.asyncProperty(turns, async (script) => {
      const log = new ClaudeLog({ sessionId: `run-${++runs}` });
      for (const [at, { prompt, output, reply, summary }] of script.entries()) {
        log.user(`${prompt} Mind seat ${5551 + at}.`);
        log.step(output);
        log.reply(reply);
        if (summary) log.compact(summary);
      }
      log.turn("Go on.", "Yes.");
      const id = await importText(runtime, "run.jsonl", jsonLines(log.records));
      checked += await expectAgreement(runtime, id);
      const seats = (await listLosses(runtime, id)).filter(({ text }) => text.startsWith("Mind seat"));
      expect(seats).toHaveLength(script.findLastIndex(({ summary }) => summary) + 1);
    }),
    seeded(15),
  );
  expect(checked).toBeGreaterThan(20);
});
