import {
  type Block,
  blockText,
  excerpt,
  type Format,
  fromBytes,
  LIMITS,
  messageOf,
  plural,
  type TokenCounter,
  toBytes,
  UserError,
} from "@context-lab/core";
import type { Capture, Naming } from "@context-lab/store";
import {
  type Expansion,
  expandContext,
  type HeldContext,
  type Json,
  type LaidBlock,
  layOut,
  parseBody,
  textOr,
} from "@context-lab/wire";
import { namingInBody } from "./call-facts.ts";
import { decodeContent } from "./content-encoding.ts";
import { blockKey } from "./keys.ts";

const UNKNOWN_MODEL = "unknown";

export interface ReadBlock extends LaidBlock {
  /** Null for a block that is no message: a pointer, or empty text. */
  key: string | null;
  /** Instructions and tools. */
  front: boolean;
  held: boolean;
  marked: boolean;
  tokens: number;
}

/** A captured request, decoded. */
export interface Reading {
  body: Json;
  model: string;
  naming: Naming | null;
  blocks: ReadBlock[];
  /** The body as the model saw it, where that differs from the bytes. */
  context: Uint8Array | null;
  unreadable: string | null;
}

export function unreadableBecause({ naming }: Capture, reason: string): Reading {
  return { body: {}, model: UNKNOWN_MODEL, naming, blocks: [], context: null, unreadable: reason };
}

function readBlocks(format: Format, body: Json, expansion: Expansion | null): ReadBlock[] {
  const { blocks, marked } = layOut(format, body);
  if (blocks.length > LIMITS.requestBlocks)
    throw new UserError("too-large", `the body holds more than the limit of ${plural(LIMITS.requestBlocks, "block")}`);
  const isFront = ({ kind }: Block): boolean => kind === "system" || kind === "tool-definition";
  const opening = blocks.findIndex(({ block, pointer }) => !pointer && !isFront(block));
  return blocks.map(({ block, item, pointer }, index) => ({
    block,
    item,
    pointer,
    key: pointer ? null : blockKey(block),
    front: isFront(block) && (opening < 0 || index < opening),
    held: !pointer && Boolean(item === null ? expansion?.heldFront : expansion?.heldItems.has(item)),
    marked: marked.has(block),
    tokens: 0,
  }));
}

function withoutByteOrderMark(bytes: Uint8Array): Uint8Array {
  return bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? bytes.subarray(3) : bytes;
}

/** A body that is no request of its format gives a reading without blocks. Tokens are left to `countReading`. */
export async function readCapture(capture: Capture, held: HeldContext): Promise<Reading> {
  const { format, exchange } = capture;
  try {
    const decoded = withoutByteOrderMark(decodeContent(capture.body, exchange.headers));
    const text = fromBytes(decoded);
    const body = parseBody(text);
    const expansion = await expandContext(format, text, body, held);
    return {
      body,
      model: excerpt(textOr(body.model), 200) || UNKNOWN_MODEL,
      naming: capture.naming ?? namingInBody(body),
      blocks: readBlocks(format, expansion ? parseBody(expansion.text) : body, expansion),
      context: expansion ? toBytes(expansion.text) : decoded === capture.body ? null : decoded,
      unreadable: null,
    };
  } catch (error) {
    if (error instanceof UserError && !error.code.startsWith("store-"))
      return unreadableBecause(capture, messageOf(error));
    throw error;
  }
}

/** `known` holds counts by key, which spares hashing each text a second time. */
export async function countReading(
  { blocks }: Reading,
  count: TokenCounter,
  known: { get(key: string): number | undefined; set(key: string, tokens: number): unknown },
): Promise<void> {
  const unknown = blocks.filter((read) => {
    const tokens = read.key === null ? 0 : known.get(read.key);
    read.tokens = tokens ?? 0;
    return tokens === undefined;
  });
  const counts = await count(unknown.map(({ block }) => blockText(block)));
  for (const [index, read] of unknown.entries()) {
    read.tokens = counts[index] ?? 0;
    known.set(read.key ?? "", read.tokens);
  }
}
