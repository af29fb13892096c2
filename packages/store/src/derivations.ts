import { type Derivation, fromRanges, type Range, type RoundState, toRanges } from "@context-lab/core";
import { getBytes, putBytes } from "./chunks.ts";
import type { Db } from "./tables.ts";

export interface Provenance {
  derivation: Derivation;
  state: RoundState;
}

/** Flat, because the chunker shares only top-level members and the elements of top-level lists between requests. */
type Stored = Derivation & RoundState & { pins: Range[] | null };

/** A manifest is chunked like a body, so the blocks that a request repeats cost it next to nothing. */
export function putProvenance(db: Db, { derivation, state }: Provenance): Promise<Buffer> {
  const { turns: pins, ...keys } = derivation.selection ?? {};
  const stored: Stored = {
    ...derivation,
    ...state,
    selection: derivation.selection && keys,
    pins: pins ? toRanges(pins) : null,
  };
  return putBytes(db, Buffer.from(JSON.stringify(stored)));
}

export async function getProvenance(db: Db, list: Buffer): Promise<Provenance> {
  const { selection, pins, turns, blocks, notes, liveView, ...state }: Stored = JSON.parse(
    (await getBytes(db, list)).toString(),
  );
  const whole = selection && { ...(pins && { turns: fromRanges(pins) }), ...selection };
  return { derivation: { selection: whole, turns, blocks, notes, liveView }, state };
}
