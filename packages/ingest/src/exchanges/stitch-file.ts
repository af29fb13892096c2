import { hash, randomUUID } from "node:crypto";
import type { Conversation } from "@context-lab/core";
import type { Capture, Desk } from "@context-lab/store";
import { heldContext } from "../capture/held-context.ts";
import { readOutcome } from "../capture/outcome.ts";
import { countReading, readCapture } from "../capture/reading.ts";
import { Scope } from "../capture/scope.ts";
import { type Bench, closeRecording, stitchOutcome, stitchRequest } from "../capture/stitch.ts";

/** Stitches one file's calls as the proxy's would be, but only with each other. */
export async function stitchFile(
  desk: Desk,
  { stem, captures }: { stem: string; captures: readonly Capture[] },
  newTally: () => Bench["tally"],
  warn: (warning: string) => void,
): Promise<Conversation[]> {
  const scope = new Scope(randomUUID());
  const touched = new Set<string>();
  for (const [index, capture] of captures.entries()) {
    const bench = { desk, scope, tally: newTally(), file: stem };
    const reading = await readCapture(capture, heldContext(desk, scope, capture.format));
    if (reading.unreadable !== null) warn(`call ${index + 1} is kept as bytes only: ${reading.unreadable}`);
    await countReading(reading, bench.tally.count, scope.counts);
    const { id, conversation } = await stitchRequest(bench, {
      capture,
      reading,
      sha256: hash("sha256", capture.body, "hex"),
    });
    if (capture.ending) await stitchOutcome(bench, id, reading, readOutcome(capture, capture.ending));
    touched.add(conversation);
  }
  const conversations: Conversation[] = [];
  for (const id of touched)
    conversations.push((await closeRecording({ desk, scope, tally: newTally() }, id)).conversation);
  return conversations;
}
