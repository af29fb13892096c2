const QUOTE = 0x22;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

/** A smaller chunk would cost more in its row than it could save. */
const MIN_CHUNK = 24;

function endOfString(bytes: Buffer, opening: number): number {
  for (let at = bytes.indexOf(QUOTE, opening + 1); at >= 0; at = bytes.indexOf(QUOTE, at + 1)) {
    let slashes = 0;
    while (bytes[at - 1 - slashes] === BACKSLASH) slashes++;
    if (slashes % 2 === 0) return at;
  }
  return bytes.length;
}

/**
 * Cuts JSON at its top-level members and at the elements of top-level lists, so that a message which many requests
 * repeat is the same chunk in each. It only chooses where to cut: any bytes, JSON or not, join up again unchanged.
 */
export function cutIntoChunks(bytes: Buffer): Buffer[] {
  const chunks: Buffer[] = [];
  let start = 0;
  let depth = 0;
  let inList = false;
  const cut = (at: number): void => {
    if (at - start < MIN_CHUNK) return;
    chunks.push(bytes.subarray(start, at));
    start = at;
  };
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) at = endOfString(bytes, at);
    else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
      if (++depth === 2) inList = byte === OPEN_LIST;
    } else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) {
      if (depth-- === 2 && inList) cut(at);
    } else if (byte === COMMA && (depth === 1 || (depth === 2 && inList))) cut(at);
  }
  if (start < bytes.length) chunks.push(bytes.subarray(start));
  return chunks;
}
