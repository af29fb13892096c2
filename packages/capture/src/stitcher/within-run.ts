import { roleOf } from "@context-lab/core";
import { type EarlierCalls, type Placement, placeCall, StitchContext } from "@context-lab/history";
import { runKey } from "../launch/runs.ts";
import type { DecodedCapture } from "./decode-capture.ts";

/** The earlier calls as they would be if only the conversations that bear the key `run` could be looked up. */
function seenFromRun(earlier: EarlierCalls, run: string): EarlierCalls {
  return {
    withKey: (key, limit) => earlier.bearersOf([key], limit, run),
    async bearersOf(keys, limit, within) {
      const found = await earlier.bearersOf(keys, limit, run);
      if (within === undefined) return found;
      const kept: typeof found = [];
      for (const bearer of found) if (await earlier.bears(bearer.conversation, within)) kept.push(bearer);
      return kept;
    },
    bears: earlier.bears.bind(earlier),
    conversation: earlier.conversation.bind(earlier),
    eventsAfter: earlier.eventsAfter.bind(earlier),
    latestRound: earlier.latestRound.bind(earlier),
    answeredCalls: earlier.answeredCalls.bind(earlier),
    provenance: earlier.provenance.bind(earlier),
  };
}

/** Whether a call may go on from somewhere, as that of an agent does which resumes a chat after a restart. */
function mayResume({ continues, blocks }: DecodedCapture): boolean {
  return continues !== null || blocks.some(({ block }) => roleOf(block) === "model");
}

/**
 * Whether a call repeats the last reply that a conversation was given. A test that runs again has the same name and the same
 * prepared history as before, but it starts over, and so lacks that reply.
 */
function hasLastReply({ history, alignment }: Placement): boolean {
  const reply = history?.slots.findLast(({ role, event }) => role === "model" && event.seq > history.openedAt);
  return reply !== undefined && [...(alignment?.slots.values() ?? [])].includes(reply);
}

/**
 * Decides which conversation a call belongs to. Tests that share a store send the same prompts and get the same replies, so
 * their content cannot tell them apart. A call that `staysInRun` is therefore placed among its own run's conversations first.
 */
export async function placeCapture(context: StitchContext, request: DecodedCapture): Promise<Placement> {
  const { staysInRun, runs: [run] = [] } = request.capture;
  if (!staysInRun || run === undefined) return placeCall(context, request);
  const own = await placeCall(new StitchContext(context.scope, seenFromRun(context.earlier, runKey(run))), request);
  if (own.history || own.parent || !mayResume(request)) return own;
  const anywhere = await placeCall(context, request);
  return request.continues !== null || hasLastReply(anywhere) ? anywhere : own;
}
