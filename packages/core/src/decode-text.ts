/** Most text starts with an ASCII character, so UTF-16 shows by its zero byte even without a byte-order mark. */
export function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return "utf-16be";
  return "utf-8";
}

/** Windows-1252 has printable characters where Latin-1 has controls. */
const WINDOWS_1252 = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";
const SAMPLE_BYTES = 4096;

/** A file's text, however it was saved: in UTF-8 or UTF-16, with or without a byte-order mark, or in Windows-1252. */
export function decodeText(bytes: Uint8Array, warn: (warning: string) => void = () => undefined): string {
  const encoding = encodingOf(bytes);
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const lossy = new TextDecoder(encoding).decode(bytes);
    if (encoding !== "utf-8" || /[^\0-\x7f\ufffd]/.test(lossy)) {
      let line = 1;
      for (let at = lossy.indexOf("\ufffd"); at >= 0; at--) if (lossy[at] === "\n") line++;
      warn(`line ${line}: some bytes are not valid ${encoding.toUpperCase()}, and were read as U+FFFD`);
      return lossy;
    }
    warn("it is not UTF-8, so it was read as Windows-1252");
    const units = new Uint16Array(bytes).map((byte) => WINDOWS_1252.charCodeAt(byte - 0x80) || byte);
    return new TextDecoder("utf-16le").decode(units);
  }
}

/** As git does, this takes a NUL near the start as the sign of a binary file. UTF-16 text has none once decoded. */
export function isBinary(bytes: Uint8Array): boolean {
  const sample = bytes.subarray(0, SAMPLE_BYTES);
  const encoding = encodingOf(sample);
  const hasMark = sample[0] === 0xff || sample[0] === 0xfe;
  const unmarkedWide = encoding !== "utf-8" && !hasMark;
  if (unmarkedWide && sample.filter((byte) => byte === 0).length * 3 < sample.length) return true;
  return new TextDecoder(encoding).decode(sample).includes("\0");
}

const IMAGE_TYPES: [RegExp, string][] = [
  [/^89504e470d0a1a0a/, "image/png"],
  [/^ffd8ff/, "image/jpeg"],
  [/^474946383[79]61/, "image/gif"],
  [/^52494646.{8}57454250/, "image/webp"],
];

/** The media type of an image that providers accept, told from its first bytes. */
export function imageTypeOf(bytes: Uint8Array): string | null {
  const head = Array.from(bytes.subarray(0, 12), (byte) => byte.toString(16).padStart(2, "0")).join("");
  return IMAGE_TYPES.find(([signature]) => signature.test(head))?.[1] ?? null;
}
