import {
  type AssemblyInput,
  assemble,
  cacheOutlook,
  type Derivation,
  type Format,
  fromBytes,
  manifestBlocks,
  markerPlaces,
  type Note,
  normaliseSelection,
  toBytes,
} from "@context-lab/core";
import { CODECS, encodeRequest, parseBody } from "./formats.ts";
import { withMembers } from "./raw-json.ts";

export interface PreparedRequest {
  body: Uint8Array;
  derivation: Derivation;
}

export type PrepareInput = Omit<AssemblyInput, "dialect"> & { format: Format; model: string; stream?: boolean };

/** The one way from events to bytes. Sends, previews, replays and reconstructions all take it. */
export async function prepareRequest({ format, model, stream, ...input }: PrepareInput): Promise<PreparedRequest> {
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
      stream,
    ),
    derivation: { ...record, selection, blocks: manifestBlocks(blocks, markers), cache },
  };
}

/** The same request for another model, with the change on record. */
export function withModel({ body, derivation }: PreparedRequest, model: string): PreparedRequest {
  const text = fromBytes(body);
  if (parseBody(text).model === model) return { body, derivation };
  const note: Note = { kind: "adjusted", events: [], reason: `the model is changed to ${model}` };
  return {
    body: toBytes(withMembers(text, { model: JSON.stringify(model) })),
    derivation: {
      ...derivation,
      notes: [...derivation.notes, note],
      cache: derivation.cache && { points: [], eligible: 0 },
    },
  };
}
