import {
  type AssemblyInput,
  assemble,
  type Derivation,
  derivationOf,
  type Format,
  normaliseSelection,
} from "@context-lab/core";
import { CODECS, encodeRequest } from "./formats.ts";

export interface PreparedRequest {
  body: Uint8Array;
  derivation: Derivation;
}

export type PrepareInput = Omit<AssemblyInput, "dialect"> & { format: Format; model: string };

/** The one way from events to bytes. Sends, previews, replays and reconstructions all take it. */
export async function prepareRequest({ format, model, ...input }: PrepareInput): Promise<PreparedRequest> {
  const selection = normaliseSelection(input.selection);
  const assembly = await assemble({ ...input, selection, dialect: CODECS[format].dialect });
  const blocks = assembly.blocks.map(({ block }) => block);
  return { body: encodeRequest(format, model, blocks), derivation: derivationOf(assembly, selection) };
}
