import { deflateRawSync, inflateRawSync } from "node:zlib";

/** Shorter lists are stored as they are, since deflate would only add to them. */
const DEFLATE_FROM = 8;
const PLAIN = 0;
const DEFLATED = 1;

/** Chunks get their ids in the order in which they first appear, so a request's list is mostly small, repeating steps. */
export function packIds(ids: readonly number[]): Buffer {
  const steps = Buffer.from(ids.map((id, index) => id - (ids[index - 1] ?? 0)).join(","));
  return ids.length < DEFLATE_FROM
    ? Buffer.concat([Buffer.of(PLAIN), steps])
    : Buffer.concat([Buffer.of(DEFLATED), deflateRawSync(steps)]);
}

export function unpackIds(packed: Buffer): number[] {
  const steps = (packed[0] === DEFLATED ? inflateRawSync(packed.subarray(1)) : packed.subarray(1)).toString();
  let id = 0;
  return (steps === "" ? [] : steps.split(",")).map((step) => {
    id += Number(step);
    return id;
  });
}
