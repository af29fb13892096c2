import {
  type AssemblyInput,
  assemble,
  cacheOutlook,
  type Derivation,
  type Format,
  manifestBlocks,
  markerPlaces,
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
  const { dialect } = CODECS[format];
  const { blocks, ...record } = await assemble({ ...input, selection, dialect });
  const { live, cached = [] } = input.state;
  const markers = live && dialect.cacheMarkers ? markerPlaces(blocks) : [];
  const cache = live && cacheOutlook(`${format} ${model}`, blocks, cached);
  return {
    body: encodeRequest(
      format,
      model,
      blocks.map(({ block }) => block),
      markers,
    ),
    derivation: { ...record, selection, blocks: manifestBlocks(blocks, markers), cache },
  };
}
