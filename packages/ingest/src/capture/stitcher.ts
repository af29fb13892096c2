import { setImmediate as breathe } from "node:timers/promises";
import { blockText, type Format, messageOf, UserError } from "@context-lab/core";
import type { Store, WaitingCapture } from "@context-lab/store";
import { continuationOf, expandContext, type Json } from "@context-lab/wire";
import { heldContext } from "./held-context.ts";
import { type ReadOutcome, readOutcome } from "./outcome.ts";
import { countReading, type Reading, readCapture, unreadableBecause } from "./reading.ts";
import { Scope } from "./scope.ts";
import { type Bench, stitchOutcome, stitchRequest } from "./stitch.ts";

export interface StitcherParts {
  store: Store;
  newTally(): Bench["tally"];
  /** Takes a fault in analysis. The call that caused it is kept all the same. */
  report(error: unknown): void;
}

function isStoreFailure(error: unknown): boolean {
  return error instanceof UserError && error.code === "store-unavailable";
}

/** Works through the store's inbox. Any number of processes may, and any of them goes on where another has stopped. */
export class Stitcher {
  private readonly parts: StitcherParts;
  private readonly scope = new Scope("live");
  private running: Promise<void> = Promise.resolve();
  private queued: Promise<void> | null = null;

  constructor(parts: StitcherParts) {
    this.parts = parts;
  }

  /** Resolves once all that was saved before the call is stitched. Rejects only when the store cannot be used. */
  catchUp(): Promise<void> {
    this.queued ??= this.running.then(() => {
      this.queued = null;
      return this.drain();
    });
    this.running = this.queued.catch(() => undefined);
    return this.queued;
  }

  /** A body with the context that it points to written out, as far as earlier captures hold it. */
  async expand(format: Format, text: string, body: Json): Promise<string> {
    if (continuationOf(format, body) !== null || format === "openai-responses") await this.catchUp();
    const expansion = await this.parts.store.readAtDesk((desk) =>
      expandContext(format, text, body, heldContext(desk, this.scope, format)),
    );
    return expansion?.text ?? text;
  }

  private async drain(): Promise<void> {
    const { inbox } = this.parts.store;
    // Calls that arrive meanwhile are left to the next run, so that steady traffic cannot keep a reader waiting.
    const last = await inbox.latestKey();
    for (let capture = await inbox.next(last); capture; capture = await inbox.next(last)) {
      try {
        await this.stitch(capture);
      } catch (error) {
        if (isStoreFailure(error)) throw error;
        this.parts.report(error);
        await this.keepAsItIs(capture, `Context Lab failed to analyse it (${messageOf(error)})`);
      }
      await breathe();
    }
  }

  /** Decoding and counting come before the write, so that the proxy's own saves do not wait for them. */
  private async stitch(capture: WaitingCapture): Promise<void> {
    const { store, newTally } = this.parts;
    const tally = newTally();
    const reading = await store.readAtDesk((desk) =>
      readCapture(capture, heldContext(desk, this.scope, capture.format)),
    );
    const outcome = capture.ending && readOutcome(capture, capture.ending);
    await countReading(reading, tally.count, this.scope.counts);
    await tally.count(outcome?.blocks.map(blockText) ?? []);
    await this.write(capture, reading, outcome, tally);
  }

  private keepAsItIs(capture: WaitingCapture, reason: string): Promise<void> {
    const { ending } = capture;
    const accepted = ending?.response && ending.response.status < 300;
    const outcome: ReadOutcome | null = ending && {
      ...{ at: ending.at, response: ending.response, usage: null, reply: null, blocks: [], text: `${reason}.` },
      status: ending.broken?.status ?? (accepted ? "answered" : "failed"),
    };
    return this.write(capture, unreadableBecause(capture, reason), outcome, this.parts.newTally());
  }

  private async write(
    capture: WaitingCapture,
    reading: Reading,
    outcome: ReadOutcome | null,
    tally: Bench["tally"],
  ): Promise<void> {
    const { scope } = this;
    const { stored } = capture;
    try {
      await this.parts.store.writeAtDesk(async (desk) => {
        if (!(await desk.claim(capture))) return;
        const bench = { desk, scope, tally };
        if (!capture.placed) await stitchRequest(bench, { capture, reading, sha256: stored.sha256 }, stored);
        if (outcome) await stitchOutcome(bench, stored.id, reading, outcome);
      });
    } catch (error) {
      scope.forget();
      throw error;
    }
  }
}
