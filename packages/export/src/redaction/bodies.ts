import { isUtf8 } from "node:buffer";
import { type Chunks, type Content, contentOf } from "@context-lab/archive";
import { decodeText, fromBytes, type HeaderMap, toBytes, UserError } from "@context-lab/core";
import { decodeContent } from "@context-lab/ingest";
import { asBuffer, cutIntoChunks } from "@context-lab/store";
import { isEventStream } from "@context-lab/wire";
import type { ChunkPool } from "../chunk-pool.ts";
import { type Editor, WITHHELD } from "./editor.ts";
import { editJson, editLayers } from "./layers.ts";
import { editStream } from "./streams.ts";

export interface EditedBody {
  content: Content;
  headers: HeaderMap;
  /** Null when nothing has changed. A body that has is no longer compressed. */
  bytes: Uint8Array | null;
}

/** Null for a body that is not what its headers say. */
export function unpacked(body: Uint8Array, headers: HeaderMap): Uint8Array | null {
  try {
    return decodeContent(body, headers);
  } catch (error) {
    if (error instanceof UserError) return null;
    throw error;
  }
}

/** Edits the bodies of requests and responses. A chunk that many requests repeat is edited once. */
export class BodyEditor {
  private readonly edits = new Map<string, string>();
  private readonly byPiece = new WeakMap<Uint8Array, { bytes: Uint8Array; place: number }>();
  private readonly from: Chunks;
  private readonly to: ChunkPool;
  private readonly editor: Editor;

  constructor(from: Chunks, to: ChunkPool, editor: Editor) {
    this.from = from;
    this.to = to;
    this.editor = editor;
  }

  private piece(bytes: Uint8Array): Uint8Array {
    const json = fromBytes(bytes);
    const edited = this.edits.get(json) ?? editJson(json, this.editor);
    this.edits.set(json, edited);
    return edited === json ? bytes : toBytes(edited);
  }

  /** A request that is known to be JSON, and so was cut outside its strings. */
  json(content: Content, headers: HeaderMap = {}): EditedBody {
    if (headers["content-encoding"])
      return this.whole(content, headers, (bytes) =>
        Buffer.concat(cutIntoChunks(asBuffer(bytes)).map((piece) => this.piece(piece))),
      );
    const pieces = this.from.pieces(content);
    const edited = pieces.map((piece) => {
      let known = this.byPiece.get(piece);
      if (!known) {
        const bytes = this.piece(piece);
        known = { bytes, place: this.to.place(bytes) };
        this.byPiece.set(piece, known);
      }
      return known;
    });
    const hasChanged = edited.some(({ bytes }, at) => bytes !== pieces[at]);
    return {
      content: contentOf(edited.map(({ place }) => place)),
      headers,
      bytes: hasChanged ? Buffer.concat(edited.map(({ bytes }) => bytes)) : null,
    };
  }

  /** A response, or a request that could not be read. */
  any(content: Content, headers: HeaderMap): EditedBody {
    return this.whole(content, headers, (bytes) => {
      const text = decodeText(bytes);
      if (!isUtf8(bytes) && text.includes("\0") && this.editor.withholds("a binary body")) return toBytes(WITHHELD);
      const edited = isEventStream(text) ? editStream(text, this.editor) : editLayers(text, this.editor);
      return edited === text ? bytes : toBytes(edited);
    });
  }

  private whole(content: Content, headers: HeaderMap, edit: (bytes: Uint8Array) => Uint8Array): EditedBody {
    const stored = this.from.bytes(content);
    const bytes = unpacked(stored, headers);
    const edited = bytes
      ? edit(bytes)
      : this.editor.withholds("a body that cannot be unpacked")
        ? toBytes(WITHHELD)
        : stored;
    if (asBuffer(edited).equals(bytes ?? stored)) return { content: this.to.putWhole(stored), headers, bytes: null };
    const { "content-encoding": _encoding, ...plain } = headers;
    return { content: this.to.putCut(edited), headers: plain, bytes: edited };
  }
}
