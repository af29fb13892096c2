import { fstatSync, readSync } from "node:fs";
import { crc32 } from "node:zlib";
import type { HeaderMap } from "@context-lab/core";
import type { CallEnding, CallFacts } from "../capture/call.ts";
import type { Owner } from "../work/owner.ts";

// A call's file is a run of records, which zeros may follow. Each has three 32-bit numbers, then bytes, then a label in JSON. The
// numbers are the lengths of the label and of the bytes, and the CRC-32 of both. So every request's body begins at the same place.

export const PREFIX_BYTES = 12;

export interface ReplyHead {
  status: number;
  headers: HeaderMap;
}

export type Label =
  /** The first record. Its bytes are the request's body, and `name` is that of its file. */
  | { kind: "request"; facts: CallFacts; owner: Owner; name: string }
  | { kind: "head"; head: ReplyHead }
  | { kind: "piece" }
  /** With a head, this record holds the whole reply, which takes the place of the pieces. */
  | { kind: "end"; at: string; broken: CallEnding["broken"]; head?: ReplyHead };

/** Where a record lies in its file. */
interface Extent {
  labelBytes: number;
  checksum: number;
  end: number;
}

export function lengthOf(parts: readonly Uint8Array[]): number {
  return parts.reduce((sum, { length }) => sum + length, 0);
}

export function encodeRecord(label: Label, bytes: readonly Uint8Array[] = []): [prefix: Buffer, ...rest: Uint8Array[]] {
  const text = Buffer.from(JSON.stringify(label));
  // Node's crc32 forgets the sum so far when it is given some empty buffers.
  const content = [...bytes.filter(({ length }) => length > 0), text];
  const checksum = content.reduce((sum, part) => crc32(part, sum), 0);
  const prefix = Buffer.alloc(PREFIX_BYTES);
  prefix.writeUInt32LE(text.length, 0);
  prefix.writeUInt32LE(lengthOf(bytes), 4);
  prefix.writeUInt32LE(checksum, 8);
  return [prefix, ...content];
}

function readAt(file: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, readSync(file, bytes, 0, length, position));
}

function extentAt(file: number, position: number, size: number): Extent | null {
  if (position + PREFIX_BYTES > size) return null;
  const prefix = readAt(file, position, PREFIX_BYTES);
  const labelBytes = prefix.readUInt32LE(0);
  const end = position + PREFIX_BYTES + labelBytes + prefix.readUInt32LE(4);
  // The checksum of zeros would hold.
  return labelBytes > 0 && end <= size ? { labelBytes, checksum: prefix.readUInt32LE(8), end } : null;
}

export interface SpoolRecord {
  label: Label;
  bytes: Buffer;
  /** The position of the next record. */
  end: number;
}

/**
 * The record at a position. A last record that is cut off or fails its checksum is `torn`: its writer has not finished it, or
 * never will. One that fails its checksum and is followed by more is `damaged`.
 */
export function readRecord(file: number, position: number): SpoolRecord | "torn" | "damaged" {
  const { size } = fstatSync(file);
  const extent = extentAt(file, position, size);
  if (!extent) return "torn";
  const { labelBytes, checksum, end } = extent;
  // This is looked at first, since a record that is followed by then has been written whole.
  const isFollowed = end < size && readAt(file, end, PREFIX_BYTES).some((byte) => byte !== 0);
  const content = readAt(file, position + PREFIX_BYTES, end - position - PREFIX_BYTES);
  if (crc32(content) !== checksum) return isFollowed ? "damaged" : "torn";
  return { label: JSON.parse(content.subarray(-labelBytes).toString()), bytes: content.subarray(0, -labelBytes), end };
}
