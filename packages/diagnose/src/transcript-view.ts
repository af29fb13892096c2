import {
  type Block,
  type Event,
  inRange,
  isAmendment,
  liveDrops,
  type RequestSummary,
  textOf,
} from "@context-lab/core";
import type { SeenBlock, View } from "./view.ts";

/** A call and its result share the call's event number as their id, which is how the importer paired them. */
function blockOf(event: Event): Block | null {
  const text = "parts" in event ? textOf(event.parts) : "";
  switch (event.type) {
    case "system.message":
      return { kind: "system", text };
    case "user.message":
    case "harness.message":
      return { kind: "user", text };
    case "model.message":
      return text === "" ? null : { kind: "model", text };
    case "tool.call":
      return { kind: "tool-call", id: String(event.seq), name: event.name, arguments: event.arguments };
    case "tool.result":
      return { kind: "tool-result", id: String(event.call), ok: event.ok, text, images: [] };
    default:
      return null;
  }
}

/** A log may have one call's result before the next call of the same message. */
function withCallsTogether(events: readonly Event[]): Event[] {
  const placeOf = (event: Event): number => (event.type === "tool.call" ? event.step : event.seq);
  return events.toSorted((a, b) => placeOf(a) - placeOf(b));
}

/** The messages before a reconstructed request, as the file has them. Its bytes would not do: they have been repaired. */
export function transcriptView(summary: RequestSummary, events: readonly Event[]): View {
  const blocks: SeenBlock[] = [];
  const before = events.slice(0, summary.upTo);
  const rewound = liveDrops(before.filter(isAmendment)).flatMap(({ type, drops }) =>
    type === "history.rewound" ? [drops] : [],
  );
  for (const event of withCallsTogether(before)) {
    const block = rewound.some((range) => inRange(range, event.seq)) ? null : blockOf(event);
    if (block)
      blocks.push({
        block,
        traced: { part: "history", kind: block.kind, events: [event.seq], tokens: 0 },
        index: blocks.length,
        item: null,
      });
  }
  return {
    ...{ summary, blocks, body: {}, exchange: null },
    derivation: { selection: null, turns: [], blocks: [], notes: [], liveView: null, sources: [], cache: null },
    state: { turn: summary.turn, upTo: summary.upTo, agent: null, live: null },
  };
}
