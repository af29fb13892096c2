import {
  heldTurns,
  type Manifest,
  manifestOf,
  NO_EXCLUSIONS,
  type RequestSummary,
  renderTurn,
  type Selection,
  sortedUnique,
  stepOf,
  UserError,
} from "@context-lab/core";
import { eligibleTokens, prefixOf, viewOf } from "@context-lab/diagnose";
import { CODECS, jsonBytes } from "@context-lab/wire";
import type { Diagnoser } from "./diagnoses.ts";
import { viewsBefore } from "./diagnosis.ts";
import type { Inspector, RequestReading } from "./inspector.ts";
import type { OpenedRequest } from "./reconstruction.ts";

/** A request with its bytes: the saved ones, or for a reconstructed request those that its recipe gives. */
export async function openRequest(inspector: Diagnoser, id: string): Promise<OpenedRequest> {
  const { summary, saved } = await inspector.store.getRequest(id);
  if (saved) return { ...saved, summary };
  return inspector.diagnoses.memo(summary.conversation).reconstructions.open(inspector, summary);
}

/** By the provider's rules, for a round that went to one. A diagnosis that has got this far already knows. */
async function eligibleFor(
  { diagnoses }: Diagnoser,
  reader: RequestReading,
  request: OpenedRequest,
): Promise<number | undefined> {
  const { id, conversation, purpose } = request.summary;
  if (purpose !== "round" || !request.exchange) return undefined;
  const known = diagnoses.peek(conversation)?.examinations.get(id)?.cache.eligible;
  const view = known === undefined ? viewOf(request) : null;
  return view ? eligibleTokens(prefixOf(view), (await viewsBefore(reader, id)).map(prefixOf)) : known;
}

/** The turns that a captured request holds, less the steps of which it holds nothing. */
async function selectionAsCaptured(
  { store }: Inspector,
  { conversation, turns, notes, events }: Manifest,
): Promise<Selection> {
  const held = new Set(events);
  const absent = notes.flatMap((note) => (note.kind === "omitted" ? note.events : [])).filter((seq) => !held.has(seq));
  const steps = sortedUnique(
    (await store.history(conversation).eventsAt(absent)).flatMap((event) => stepOf(event) ?? []),
  );
  const without = steps.filter((step) => !held.has(step));
  return { turns: heldTurns(turns), ...(without.length > 0 && { without }) };
}

/** With nothing selected, only a rewind or a compaction leaves a turn out. */
function hasDroppedTurns({ purpose, selection, turns }: Manifest): boolean {
  return (
    purpose === "round" &&
    selection !== null &&
    Object.keys(selection).length === 0 &&
    turns.some(({ state }) => state === "left-out")
  );
}

export async function requestManifest(inspector: Diagnoser, id: string): Promise<Manifest> {
  // It shares most of its chunks with the calls before it, which its cache figure reads.
  const reader = inspector.store.requestReader();
  const request = (await reader.saved(id)) ?? (await openRequest(inspector, id));
  const manifest = manifestOf(request.summary, request);
  const isCaptured = request.state.captured && manifest.purpose !== "replay";
  return {
    ...manifest,
    ...(isCaptured && { asCaptured: await selectionAsCaptured(inspector, manifest) }),
    ...(hasDroppedTurns(manifest) && { asCaptured: { turns: heldTurns(manifest.turns) } }),
    cache: { ...manifest.cache, eligible: (await eligibleFor(inspector, reader, request)) ?? manifest.cache.eligible },
  };
}

/** The model message that follows a reconstructed request, written as its format would have sent it. */
async function reconstructResponse({ store }: Inspector, request: RequestSummary): Promise<Uint8Array> {
  const { conversation, turn, upTo, format, model } = request;
  const events = await store.history(conversation).eventsOfTurns([{ from: turn, to: turn }]);
  const said = events.filter((event) => stepOf(event) === upTo + 1 && event.type !== "tool.result");
  const callIds = new Map(said.flatMap((event) => ("callId" in event ? [[`${event.seq}`, event.callId]] : [])));
  const blocks = renderTurn(said, CODECS[format].dialect, NO_EXCLUSIONS)
    .blocks.filter(({ source }) => source !== "repair")
    .map(({ block }) => (block.kind === "tool-call" ? { ...block, id: callIds.get(block.id) ?? block.id } : block));
  return jsonBytes(CODECS[format].writeReply("reconstructed", model, { blocks, usage: null }));
}

export async function requestResponse(
  inspector: Inspector,
  id: string,
  decoded = false,
): Promise<{ summary: RequestSummary; body: Uint8Array }> {
  const { summary, response } = await inspector.store.getResponse(id);
  if (response) return { summary, body: decoded ? inspector.decode(response.body, response.headers) : response.body };
  if (summary.fidelity === "reconstructed") return { summary, body: await reconstructResponse(inspector, summary) };
  const why =
    summary.status === "saved"
      ? "The model has not answered yet."
      : `The call is marked ${summary.status}; replay it to get one.`;
  throw new UserError("not-found", `Request ${id} has no response. ${why}`);
}
