import { textParts } from "../../packages/core/src/index.ts";
import { DerivedBuilder } from "../../packages/sdk/src/derived-builder.ts";
import { openStore } from "../../packages/store/src/index.ts";
import { prose } from "../support.mjs";

export { copyStore } from "../../packages/store/src/index.ts";

const HOURS_APART = 4;

/** A prompt, and then calls that each write a line, call a tool and get its result. Only the oldest has the rare words. */
async function addConversation(add, number, text, { calls, rare }) {
  const at = new Date(Date.UTC(2026, 0, 1, number * HOURS_APART)).toISOString();
  const writer = await add({ title: text(30), origin: "lab", createdAt: at });
  const events = [{ type: "user.message", parts: textParts(number === 0 ? rare : `Please ${text(200)}`) }];
  const requests = [];
  for (let round = 1; round <= calls; round++) {
    const step = events.length + 1;
    const counts = { input: 500, output: 100, cacheRead: 500 * round };
    requests.push({
      ...{ round, at, turn: 1, upTo: step - 1, format: "anthropic-messages", model: "claude-sonnet-4-5", outcome: "" },
      partTokens: { front: 0, history: 0, turn: 500 * round, sources: 0, live: 0 },
      usage: { ...counts, input: 500 * (round + 1), cacheWritten: 0, billing: { charges: [{ counts }] } },
    });
    events.push(
      { type: "model.message", parts: textParts(text(150)) },
      { type: "tool.call", step, callId: `c${round}`, name: "read", arguments: JSON.stringify({ of: text(40) }) },
      { type: "tool.result", step, call: step + 1, ok: true, parts: textParts(text(1500)) },
    );
  }
  await writer.append(events.map((event) => ({ ...event, turn: 1, at })));
  await writer.addReconstructed(requests);
}

export async function fill(folder, size) {
  const store = await openStore(folder);
  const text = prose(7);
  for (let from = 0; from < size.conversations; from += 50) {
    await store.create(async (add) => {
      for (let number = from; number < Math.min(from + 50, size.conversations); number++)
        await addConversation(add, number, text, size);
    });
  }
  await store.close();
}

export async function buildDerived(place) {
  const store = await openStore(place);
  await new DerivedBuilder(store).finish().finally(() => store.close());
}
