import {
  type Block,
  type Derivation,
  type Exchange,
  fromBytes,
  type ManifestBlock,
  type RequestSummary,
  type RoundState,
} from "@context-lab/core";
import { CODECS, type Json, layOut, parseBody, recordOr, recordsIn } from "@context-lab/wire";

/** A block of a request, with its account in the manifest and its place in the body. */
export interface SeenBlock {
  block: Block;
  traced: ManifestBlock;
  /** Its index in the manifest. */
  index: number;
  /** The index of its message, or null outside the messages. */
  item: number | null;
}

/** A request, decoded, as the model saw it. */
export interface View {
  summary: RequestSummary;
  derivation: Derivation;
  state: RoundState;
  exchange: Exchange | null;
  body: Json;
  blocks: SeenBlock[];
}

export interface ViewSources extends Pick<View, "summary" | "derivation" | "state" | "exchange"> {
  body: Uint8Array;
  context: Uint8Array | null;
}

/** Null for a request whose body could not be read. */
export function viewOf({ summary, derivation, state, exchange, ...bytes }: ViewSources): View | null {
  if (exchange?.unreadable !== undefined) return null;
  const body = parseBody(fromBytes(bytes.context ?? bytes.body));
  const blocks: SeenBlock[] = [];
  for (const [index, { block, item }] of layOut(summary.format, body).blocks.entries()) {
    const traced = derivation.blocks[index];
    if (traced) blocks.push({ block, traced, index, item });
  }
  return { summary, derivation, state, exchange, body, blocks };
}

export function messagesOf({ summary, body }: View): Json[] {
  return recordsIn(body[CODECS[summary.format].list]);
}

/** The tools that the provider loads only when the model searches for them. Until then they are no part of the input. */
export function deferredTools({ body, blocks }: View): Set<SeenBlock> {
  const names = new Set(
    recordsIn(body.tools).flatMap((tool) => (tool.defer_loading ? [tool.name ?? recordOr(tool.function).name] : [])),
  );
  return new Set(blocks.filter(({ block }) => block.kind === "tool-definition" && names.has(block.name)));
}

/** Where a block stands, as someone who reads the body would say it. */
export function pathOf({ summary, blocks }: View, seen: SeenBlock): string {
  const { block, item, traced } = seen;
  if (summary.fidelity === "reconstructed") return `event ${traced.events.at(-1)}`;
  if (item !== null) return `${CODECS[summary.format].list}[${item}]`;
  const place = blocks.filter((each) => each.item === null && each.block.kind === block.kind).indexOf(seen);
  if (block.kind === "tool-definition") return `tools[${place}]`;
  return summary.format === "openai-responses" ? "instructions" : `system[${place}]`;
}

/** The event that a block is known by. A call that stands for its silent message is known by its own. */
export function eventOf({ block, traced }: SeenBlock): number | undefined {
  const [first, second] = traced.source ? [] : traced.events;
  return block.kind === "tool-call" && first !== undefined && second === first + 1 ? second : first;
}
