import { gunzipSync } from "node:zlib";
import { byteSize, LIMITS, messageOf, UserError } from "@context-lab/core";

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

/** JSON starts with an ASCII character, so UTF-16 shows by its zero byte even without a byte-order mark. */
function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return "utf-16be";
  return "utf-8";
}

/** Windows-1252 has printable characters where Latin-1, which Node decodes it as, has controls. */
const WINDOWS_1252 = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";

function decode(bytes: Uint8Array, warn: (warning: string) => void): string {
  const encoding = encodingOf(bytes);
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const lossy = new TextDecoder(encoding).decode(bytes);
    if (encoding !== "utf-8" || /[^\0-\x7f\ufffd]/.test(lossy)) {
      const line = lossy.slice(0, lossy.indexOf("\ufffd")).split("\n").length;
      warn(`line ${line}: some bytes are not valid ${encoding.toUpperCase()}, and were read as U+FFFD`);
      return lossy;
    }
    warn("it is not UTF-8, so it was read as Windows-1252");
    return Buffer.from(bytes)
      .toString("latin1")
      .replace(/[\x80-\x9f]/g, (char) => WINDOWS_1252.charAt(char.charCodeAt(0) - 0x80));
  }
}

/** A file's text, however it was saved: gzipped, in UTF-16, or with a byte-order mark. */
export function fileText(name: string, bytes: Uint8Array, warn: (warning: string) => void): string {
  if (bytes.length > LIMITS.importBytes) throw tooLarge(name);
  return decode(unzipped(name, bytes), warn);
}
