import { type Event, type EventBody, textParts } from "@context-lab/core";
import type { View } from "../view.ts";
import type { HeldTexts } from "./holding.ts";
import { FileLedger } from "./ledger.ts";

/** A side call's messages need not be in any event, so its files are read from its own blocks, each taken as an event. */
export function filesOfSideCall({ blocks, summary }: View, project: string): { ledger: FileLedger; texts: HeldTexts } {
  const ledger = new FileLedger(project);
  const texts = new Map<number, string>();
  const calls = new Map<string, number>();
  for (const [index, { block, traced }] of blocks.entries()) {
    const seq = index + 1;
    const follow = (body: EventBody, text: string): void => {
      const event: Event = { ...body, seq, turn: traced.part === "front" ? 0 : 1, at: summary.at };
      ledger.follow(event);
      texts.set(seq, text);
    };
    if (block.kind === "tool-call") {
      calls.set(block.id, seq);
      follow(
        { type: "tool.call", step: seq, callId: block.id, name: block.name, arguments: block.arguments },
        block.arguments,
      );
    } else if (block.kind === "tool-result") {
      const call = calls.get(block.id) ?? null;
      follow({ type: "tool.result", step: call, call, ok: block.ok, parts: textParts(block.text) }, block.text);
    } else if (block.kind === "system" || block.kind === "user") {
      follow(
        { type: block.kind === "system" ? "system.message" : "harness.message", parts: textParts(block.text) },
        block.text,
      );
    }
  }
  return { ledger, texts };
}
