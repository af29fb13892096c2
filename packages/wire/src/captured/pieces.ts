import type { Block } from "@context-lab/core";
import { type Format, type ManifestBlock, type Note, roleOf, toolsAfterLead } from "@context-lab/core";
import type { WireMessage } from "../codec.ts";
import { CODECS, layOut, parseBody } from "../formats.ts";
import { openRawBody } from "../raw-body.ts";
import { rawElements, rawMembers, withElements, withMembers } from "../raw-json.ts";

/** One message of a body, as it was written. */
export interface Item {
  raw: string;
  role: WireMessage["role"];
  size: number;
}

/** One block of a message. A message without any has a single piece, with none. */
export interface Piece {
  item: Item;
  index: number;
  block: Block | null;
  traced: ManifestBlock | null;
}

/** A body cut into pieces that can be left out or added to, and then joined again. */
export interface Cut {
  pieces: Piece[];
  /** The blocks that stand outside the list of messages. */
  outside: { block: Block; traced: ManifestBlock }[];
  join(pieces: readonly Piece[], unbindFrom: number): { text: string; unbound: Piece[] };
}

/** The message with only some of its blocks. Where blocks are not simply its content, it stays whole. */
function partOf({ raw, size }: Item, indexes: readonly number[]): string {
  const content = indexes.length < size ? rawMembers(raw).get("content") : undefined;
  const parts = content?.startsWith("[") ? rawElements(content) : [];
  if (!content || parts.length !== size) return raw;
  return withMembers(raw, {
    content: withElements(
      content,
      parts.filter((_, index) => indexes.includes(index)),
    ),
  });
}

function withoutReasoningMembers(format: Format, raw: string): string {
  const { reasoningMembers } = CODECS[format];
  if (reasoningMembers.length === 0) return raw;
  const members = rawMembers(raw);
  // The calls of a provider's own tools cannot be sent without their ids.
  if (/^"(?!message|function_call|custom_tool_call)/.test(members.get("type") ?? "")) return raw;
  const present = reasoningMembers.filter((name) => members.has(name));
  return present.length > 0 ? withMembers(raw, Object.fromEntries(present.map((name) => [name, undefined]))) : raw;
}

/** `traced` lines up with the blocks of `text`. */
export function cutBody(format: Format, text: string, traced: readonly ManifestBlock[]): Cut {
  const { blocks, messages } = layOut(format, parseBody(text));
  const body = openRawBody(format, text);
  const tracedOf = new Map(blocks.map(({ block }, index) => [block, traced[index] ?? null]));
  const pieces = messages.flatMap(({ role, blocks: own }, at): Piece[] => {
    const item = { raw: body.items[at] ?? "", role, size: own.length };
    if (own.length === 0) return [{ item, index: 0, block: null, traced: null }];
    return own.map((block, index) => ({ item, index, block, traced: tracedOf.get(block) ?? null }));
  });
  return {
    pieces,
    outside: blocks.flatMap(({ block, item }, index) =>
      item === null && traced[index] ? [{ block, traced: traced[index] }] : [],
    ),
    join(kept, unbindFrom) {
      const runs: { first: Piece; at: number; indexes: number[] }[] = [];
      for (const [at, piece] of kept.entries()) {
        const last = runs.at(-1);
        if (last?.first.item === piece.item) last.indexes.push(piece.index);
        else runs.push({ first: piece, at, indexes: [piece.index] });
      }
      const unbound: Piece[] = [];
      const items = runs.map(({ first, at, indexes }) => {
        const raw = partOf(first.item, indexes);
        const freed = at >= unbindFrom && first.item.role === "model" ? withoutReasoningMembers(format, raw) : raw;
        if (freed !== raw) unbound.push(first);
        return freed;
      });
      return { text: body.rewrite(items), unbound };
    },
  };
}

export function eventsOfPieces(pieces: readonly Piece[]): number[] {
  return [...new Set(pieces.flatMap(({ traced }) => traced?.events ?? []))];
}

export interface Spliced {
  text: string;
  blocks: ManifestBlock[];
  notes: Note[];
}

/** Anthropic refuses a system message that no longer stands between the user and the model. */
function isStranded(format: Format, pieces: readonly Piece[], at: number): boolean {
  const { item } = pieces[at] ?? {};
  if (CODECS[format].dialect.systemInMessages || item?.role !== "system") return false;
  return pieces.slice(at).find((piece) => piece.item.role !== "system")?.item.role === "user";
}

/**
 * Joins the pieces of a changed request. Providers bind reasoning to all that came before it, and it can repeat what
 * was taken out, so none is kept from `firstChange` on.
 */
export function joinChanged(format: Format, cut: Cut, pieces: readonly Piece[], firstChange: number): Spliced {
  // A change that lands just after reasoning parts it from what it led to.
  let from = firstChange;
  const leadsOn = (block: Block | null | undefined): boolean => Boolean(block && roleOf(block) === "model");
  while (pieces[from - 1]?.block?.kind === "reasoning" && !leadsOn(pieces[firstChange]?.block)) from--;

  const invalid = new Set(
    pieces.filter(({ block, traced }, at) => at >= from && block?.kind === "reasoning" && traced?.source !== "edit"),
  );
  const stranded = new Set(pieces.filter((_, at) => at + 1 >= from && isStranded(format, pieces, at)));
  const kept = pieces.filter((piece) => !invalid.has(piece) && !stranded.has(piece));
  const { text, unbound } = cut.join(kept, from);
  const note = (kind: Note["kind"], about: readonly Piece[], reason: string): Note[] =>
    about.length > 0 ? [{ kind, events: eventsOfPieces(about), reason }] : [];
  const inside = kept.flatMap(({ block, traced }) => (block && traced ? [{ block, traced }] : []));
  return {
    text,
    blocks: toolsAfterLead([...cut.outside, ...inside]).map(({ traced: { held: _held, ...traced } }) => traced),
    notes: [
      ...note("omitted", [...invalid], "reasoning after the change was removed, since the change invalidates it"),
      ...note(
        "adjusted",
        unbound,
        `messages after the change lost what ties them to their reasoning (${CODECS[format].reasoningMembers.join(", ")})`,
      ),
      ...note("omitted", [...stranded], "a system message that no model message follows any more was removed"),
    ],
  };
}
