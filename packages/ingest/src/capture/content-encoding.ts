import { brotliDecompressSync, constants, gunzipSync, inflateRawSync, inflateSync } from "node:zlib";
import { byteSize, type HeaderMap, LIMITS, messageOf, UserError } from "@context-lab/core";
import { Decompress } from "fzstd";

/** A stream that broke off still gives what had arrived. */
const ZLIB = { maxOutputLength: LIMITS.decodedBytes, finishFlush: constants.Z_SYNC_FLUSH };
const ZSTD_SLICE = 1024;

/** Fed in slices, so that a small body which unpacks to gigabytes is stopped early. */
function unzstd(bytes: Uint8Array): Uint8Array {
  const chunks: Uint8Array[] = [];
  let size = 0;
  const stream = new Decompress((chunk) => {
    size += chunk.length;
    if (size > LIMITS.decodedBytes) throw new RangeError("too large");
    chunks.push(chunk);
  });
  for (let at = 0; at < bytes.length; at += ZSTD_SLICE) stream.push(bytes.subarray(at, at + ZSTD_SLICE));
  return Buffer.concat(chunks);
}

const DECODERS = new Map<string, (bytes: Uint8Array) => Uint8Array>([
  ["identity", (bytes) => bytes],
  ["gzip", (bytes) => gunzipSync(bytes, ZLIB)],
  ["x-gzip", (bytes) => gunzipSync(bytes, ZLIB)],
  // Servers disagree on whether this has zlib's header.
  ["deflate", (bytes) => (((bytes[0] ?? 0) & 0x0f) === 8 ? inflateSync(bytes, ZLIB) : inflateRawSync(bytes, ZLIB))],
  ["br", (bytes) => brotliDecompressSync(bytes, { ...ZLIB, finishFlush: constants.BROTLI_OPERATION_FLUSH })],
  ["zstd", unzstd],
]);

/** A decompressed copy of a body, or the body itself when it is not compressed. */
export function decodeContent(body: Uint8Array, headers: HeaderMap = {}): Uint8Array {
  const encodings = (headers["content-encoding"] ?? "").toLowerCase().match(/[^\s,]+/g) ?? [];
  return encodings.reduceRight((bytes, encoding) => {
    const decode = DECODERS.get(encoding);
    if (!decode) throw new UserError("invalid-input", `the body has the unknown encoding ${encoding}`);
    try {
      return decode(bytes);
    } catch (error) {
      if (error instanceof RangeError)
        throw new UserError("too-large", `the body unpacks to more than ${byteSize(LIMITS.decodedBytes)}`);
      throw new UserError("invalid-input", `the body is not valid ${encoding}: ${messageOf(error)}`);
    }
  }, body);
}
