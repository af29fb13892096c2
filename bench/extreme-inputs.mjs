// Makes input that is small to send and large to read.
import { brotliCompressSync, constants, gzipSync } from "node:zlib";

export const MB = 1024 * 1024;
const ZSTD_BLOCK = 128 * 1024;

/** About `bytes` of `unit`, between two ends. */
export function filled(bytes, unit, before = "", after = "") {
  return Buffer.concat([Buffer.from(before), Buffer.alloc(bytes - (bytes % unit.length), unit), Buffer.from(after)]);
}

export function nested(levels) {
  return "[".repeat(levels) + "]".repeat(levels);
}

/** Unpacks to `megabytes` of `unit`. Members of a gzip file may follow one another, so only one is compressed. */
export function gzipBomb(megabytes, unit = " ", before = "") {
  return Buffer.concat([gzipSync(before), ...Array(megabytes).fill(gzipSync(filled(MB, unit)))]);
}

export function brotliBomb(megabytes) {
  return brotliCompressSync(Buffer.alloc(megabytes * MB), { params: { [constants.BROTLI_PARAM_QUALITY]: 2 } });
}

/** Runs of zeros, in a frame that asks for a window of 2 ** `windowBits` bytes. */
export function zstdBomb(megabytes, windowBits = 17) {
  const blocks = Array.from({ length: (megabytes * MB) / ZSTD_BLOCK }, (_, index) => {
    const block = Buffer.alloc(4);
    block.writeUIntLE((ZSTD_BLOCK << 3) | 2 | Number((index + 1) * ZSTD_BLOCK === megabytes * MB), 0, 3);
    return block;
  });
  return Buffer.concat([Buffer.of(0x28, 0xb5, 0x2f, 0xfd, 0, (windowBits - 10) << 3), ...blocks]);
}

/** Nine lines of YAML whose aliases stand for a billion values. */
export function aliasBomb() {
  const line = (level) => `a${level}: &a${level} [${Array(10).fill(level === 0 ? "x" : `*a${level - 1}`)}]`;
  return Array.from({ length: 9 }, (_, level) => line(level)).join("\n");
}

export const LOG_LINE = `${JSON.stringify({
  type: "user",
  uuid: "u1",
  parentUuid: null,
  sessionId: "s",
  timestamp: "2026-03-02T14:00:00.000Z",
  message: { role: "user", content: "hello" },
})}\n`;
