import { closeSync, openSync } from "node:fs";
import type { CallEnding } from "../capture/call.ts";
import { unlessGone } from "./layout.ts";
import { type Label, type ReplyHead, readRecord, type SpoolRecord } from "./records.ts";

/** Follows one call's file as it grows, and reads each record once. */
export class CallReader {
  /** Null until the request is there whole. */
  request: Extract<Label, { kind: "request" }> | null = null;
  head: ReplyHead | null = null;
  pieces: Buffer[] = [];
  ending: CallEnding | null = null;
  isDamaged = false;
  private readonly path: string;
  private position = 0;

  constructor(path: string) {
    this.path = path;
  }

  /** Reads the records that are new. Returns the request's body if it was among them, since that is too large to keep. */
  readOn(): Buffer | null {
    const file = unlessGone(() => openSync(this.path, "r"));
    if (file === null) return null;
    let body: Buffer | null = null;
    try {
      for (;;) {
        const record = readRecord(file, this.position);
        this.isDamaged = record === "damaged";
        if (typeof record === "string") return body;
        if (record.label.kind === "request") body = record.bytes;
        this.apply(record);
      }
    } finally {
      closeSync(file);
    }
  }

  /** What has arrived of the reply. */
  response(): CallEnding["response"] {
    return this.head && { ...this.head, body: Buffer.concat(this.pieces) };
  }

  private apply({ label, bytes, end }: SpoolRecord): void {
    this.position = end;
    switch (label.kind) {
      case "request":
        this.request = label;
        break;
      case "head":
        this.head = label.head;
        break;
      case "piece":
        this.pieces.push(bytes);
        break;
      case "end": {
        const response = label.head ? { ...label.head, body: bytes } : this.response();
        this.ending = { at: label.at, broken: label.broken, response };
      }
    }
  }
}
