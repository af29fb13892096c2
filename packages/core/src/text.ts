import { sha256 as digest } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { LIMITS } from "./limits.ts";

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export function toBytes(text: string): Uint8Array<ArrayBuffer> {
  return encoder.encode(text);
}

export function fromBytes(bytes: Uint8Array): string {
  return decoder.decode(bytes);
}

export function sha256(bytes: Uint8Array): string {
  return bytesToHex(digest(bytes));
}

/** The start of a text on one line, for titles and lists. */
export function excerpt(text: string, length: number): string {
  const line = text
    .trimStart()
    .slice(0, length * 4)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
  return (line.length > length ? `${line.slice(0, length - 1).trimEnd()}…` : line).toWellFormed();
}

const NUMBERS = new Intl.NumberFormat("en-US");

/** With separators between thousands. */
export function figure(number: number): string {
  return NUMBERS.format(number);
}

export function plural(count: number, noun: string): string {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function byteSize(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  const [value, unit] = bytes < 1024 * 1024 ? [bytes / 1024, "KB"] : [bytes / 1024 / 1024, "MB"];
  return `${Number(value.toFixed(value < 10 ? 1 : 0))} ${unit}`;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The place of the quote that closes a JSON string, or the end of the text. */
export function endOfString(json: string, opening: number): number {
  for (let at = json.indexOf('"', opening + 1); at >= 0; at = json.indexOf('"', at + 1)) {
    let slashes = 0;
    while (json[at - 1 - slashes] === "\\") slashes++;
    if (slashes % 2 === 0) return at;
  }
  return json.length;
}

/**
 * Says how JSON passes its limits before it is parsed. A deep value overflows the stack of whatever walks it, and tiny
 * values take thirty times their size in memory. The texts that one gauge is shown share its limit on values.
 */
export class JsonGauge {
  private readonly mostValues: number;
  private readonly mostDepth: number;
  private values = 0;

  constructor(mostValues: number = LIMITS.fileValues, mostDepth: number = LIMITS.jsonDepth) {
    this.mostValues = mostValues;
    this.mostDepth = mostDepth;
  }

  get isFull(): boolean {
    return this.values > this.mostValues;
  }

  /** The words that follow the text's name in a refusal, or null. Each comma and opening bracket counts as a value. */
  excessOf(json: string): string | null {
    let depth = 0;
    for (let at = 0; at < json.length; at++) {
      const char = json[at];
      if (char === '"') at = endOfString(json, at);
      else if (char === "]" || char === "}") depth--;
      else if (char === "[" || char === "{" || char === ",") {
        if (char !== "," && ++depth > this.mostDepth) return `nests deeper than the limit of ${this.mostDepth} levels`;
        if (++this.values > this.mostValues)
          return `holds more than the limit of ${plural(this.mostValues, "JSON value")}`;
      }
    }
    return null;
  }
}

/** As `JsonGauge` does for values, for a text that is about to be cut into lines. */
export function excessOfLines(text: string): string | null {
  const ending = /\r\n?|\n/g;
  let lines = 0;
  while (ending.test(text))
    if (++lines > LIMITS.textLines) return `has more than the limit of ${plural(LIMITS.textLines, "line")}`;
  return null;
}

/** JSON with its keys sorted, so that values which differ only in how they were written give one text. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, member: unknown) =>
    isRecord(member) ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1))) : member,
  );
}

/** The value of a JSON text, or undefined when it is not JSON or passes a limit. */
export function tryJson(text: string, gauge: JsonGauge = new JsonGauge()): unknown {
  try {
    return gauge.excessOf(text) ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Whether a JSON text holds an integer that parsing would round. */
export function hasInexactInteger(json: string): boolean {
  if (!/\d{16}/.test(json)) return false;
  const outsideStrings = json.replace(/\\./gs, "").replace(/"[^"]*"/g, "");
  return (outsideStrings.match(/(?<![\d.])\d{16,}(?![\d.e])/gi) ?? []).some(
    (digits) => String(Number(digits)) !== digits,
  );
}

/** A regular expression that matches just this text. */
export function literalPattern(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

export function toBase64(bytes: Uint8Array): string {
  const STEP = 8192;
  const pieces = Array.from({ length: Math.ceil(bytes.length / STEP) }, (_, at) =>
    String.fromCharCode(...bytes.subarray(at * STEP, (at + 1) * STEP)),
  );
  return btoa(pieces.join(""));
}

export function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const chars = atob(text);
  const bytes = new Uint8Array(chars.length);
  for (let at = 0; at < chars.length; at++) bytes[at] = chars.charCodeAt(at);
  return bytes;
}
