import {
  countBlocks,
  type Derivation,
  type Format,
  fromBytes,
  type History,
  type ManifestBlock,
  type Note,
  overrideDecisions,
  type RequestPart,
  type TokenCounter,
  UserError,
  type Verdict,
} from "@context-lab/core";
import { alignBlocks } from "./align.ts";
import type { Json } from "./codec.ts";
import { decodeRequest, layOut, parseBody } from "./formats.ts";
import type { PreparedRequest } from "./prepare.ts";

export interface EditInput {
  format: Format;
  original: PreparedRequest;
  body: Uint8Array;
  history: History;
  count: TokenCounter;
}

/** An edited body, once it is known to be a request of its format. */
export function parseEdit(format: Format, text: string): Json {
  try {
    const body = parseBody(text);
    layOut(format, body);
    return body;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new UserError(error.code, `The edited body is no ${format} request: ${error.message}.`);
  }
}

async function editedTurns(
  history: History,
  before: ManifestBlock[],
  after: ManifestBlock[],
): Promise<Map<number, Verdict>> {
  const kept = new Set(after.flatMap(({ events }) => events));
  const events = await history.eventsAt(before.flatMap(({ events }) => events));
  const held = new Set(events.filter(({ seq }) => kept.has(seq)).map(({ turn }) => turn));
  return new Map(
    events
      .filter(({ seq }) => !kept.has(seq))
      .map(({ turn }) => [
        turn,
        { state: held.has(turn) ? "partial" : "left-out", reason: "removed or changed by an edit" },
      ]),
  );
}

/** Accounts for hand-edited bytes. A block that is unchanged keeps its events, and any other has the source `edit`. */
export async function prepareEdit({ format, original, body, history, count }: EditInput): Promise<PreparedRequest> {
  const before = original.derivation;
  const decoded = layOut(format, parseEdit(format, fromBytes(body))).blocks.map(({ block }) => block);
  const matches = alignBlocks(before.blocks.length > 0 ? decodeRequest(format, original.body) : [], decoded);
  const counted = await countBlocks(
    decoded.map((block) => ({ block })),
    count,
  );
  let next = 0;
  const blocks = counted.map(({ block, tokens }, index): ManifestBlock => {
    const match = matches[index] ?? null;
    const same = match === null ? undefined : before.blocks[match];
    const part: RequestPart = (before.blocks[next] ?? before.blocks.at(-1))?.part ?? "turn";
    next = (match ?? next) + 1;
    return same ?? { part, kind: block.kind, events: [], source: "edit", tokens };
  });
  const matched = new Set(matches);
  const removals = before.blocks
    .filter((_, index) => !matched.has(index))
    .map(
      ({ kind, events }): Note => ({ kind: "omitted", events, reason: `an edit removed or changed a ${kind} block` }),
    );
  const derivation: Derivation = {
    selection: null,
    turns: overrideDecisions(before.turns, await editedTurns(history, before.blocks, blocks)),
    blocks,
    notes: [...before.notes, ...removals],
    sources: blocks.some(({ source }) => source === "sources-pool") ? before.sources : [],
    cache: null,
    summary: blocks.some(({ source }) => source === "summary") ? before.summary : undefined,
    liveView: blocks.some(({ source }) => source === "live-view") ? before.liveView : null,
  };
  return { body, derivation };
}
