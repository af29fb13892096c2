import { gunzipSync } from "node:zlib";
import { byteSize, decodeText, LIMITS, messageOf, UserError } from "@context-lab/core";

export function tooLarge(name: string): UserError {
  return new UserError(
    "too-large",
    `${name} holds more than the ${byteSize(LIMITS.importBytes)} that one import may. Split it into smaller files.`,
  );
}

function unzipped(name: string, bytes: Uint8Array): Uint8Array {
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes;
  try {
    return gunzipSync(bytes, { maxOutputLength: LIMITS.importBytes });
  } catch (error) {
    if (error instanceof RangeError) throw tooLarge(name);
    throw new UserError("invalid-input", `${name} is a damaged gzip file: ${messageOf(error)}.`);
  }
}

/** A file's text, however it was saved: gzipped, in UTF-16, or with a byte-order mark. */
export function fileText(name: string, bytes: Uint8Array, warn: (warning: string) => void): string {
  if (bytes.length > LIMITS.importBytes) throw tooLarge(name);
  return decodeText(unzipped(name, bytes), warn);
}
