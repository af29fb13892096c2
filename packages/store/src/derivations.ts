import {
  type Derivation,
  fromRanges,
  type Range,
  type RoundState,
  toRanges,
  type WorkspaceMap,
} from "@context-lab/core";
import { getBytes, type LoadedChunks } from "./chunks.ts";
import type { Db } from "./tables.ts";

export interface Provenance {
  derivation: Derivation;
  state: RoundState;
}

/** Flat, because the chunker shares only top-level members and the elements of top-level lists between requests. */
type Stored = Derivation & Omit<RoundState, "workspace"> & Partial<WorkspaceMap> & { pins: Range[] | null };

/** A manifest is chunked like a body, so the blocks and files that a request repeats cost it next to nothing. */
export function provenanceBytes({ derivation, state: { workspace, ...state } }: Provenance): Buffer {
  const { turns: pins, ...keys } = derivation.selection ?? {};
  const stored: Stored = {
    ...derivation,
    ...state,
    ...workspace,
    selection: derivation.selection && keys,
    pins: pins ? toRanges(pins) : null,
  };
  return Buffer.from(JSON.stringify(stored));
}

export async function getProvenance(db: Db, list: Buffer, loaded?: LoadedChunks): Promise<Provenance> {
  const stored: Stored = JSON.parse((await getBytes(db, list, loaded)).toString());
  const {
    selection,
    pins,
    turns,
    blocks,
    notes,
    liveView,
    sources,
    summary,
    cache,
    local,
    remote,
    anchor = null,
    ...state
  } = stored;
  const whole = selection && { ...(pins && { turns: fromRanges(pins) }), ...selection };
  return {
    derivation: { selection: whole, turns, blocks, notes, liveView, sources, cache, ...(summary && { summary }) },
    state: { ...state, ...(local && remote && { workspace: { local, remote, anchor } }) },
  };
}
