import { deflateRawSync, inflateRawSync } from "node:zlib";

/** Shorter lists are stored as they are, since deflate would only add to them. */
const DEFLATE_FROM = 8;
const PLAIN = 0;
const DEFLATED = 1;
const REPEAT = "=";

function isAmong(rising: readonly number[], id: number): boolean {
  let low = 0;
  let high = rising.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((rising[middle] ?? 0) < id) low = middle + 1;
    else high = middle;
  }
  return rising[low] === id;
}

/**
 * Chunks get their ids in the order in which they first appear, so a request's list is mostly small, repeating steps.
 * An id that the list already holds, such as the opening of every user message, is written whole and takes no step.
 */
export function packIds(ids: readonly number[]): Buffer {
  // Most ids are higher than all before them, and a list takes those far more cheaply than a set does.
  const rising: number[] = [];
  const others = new Set<number>();
  let last = 0;
  const steps = ids.map((id) => {
    if (id > (rising.at(-1) ?? -1)) rising.push(id);
    else if (others.has(id) || isAmong(rising, id)) return REPEAT + id;
    else others.add(id);
    const step = id - last;
    last = id;
    return step;
  });
  const text = Buffer.from(steps.join(","));
  return ids.length < DEFLATE_FROM
    ? Buffer.concat([Buffer.of(PLAIN), text])
    : Buffer.concat([Buffer.of(DEFLATED), deflateRawSync(text)]);
}

export function unpackIds(packed: Buffer): number[] {
  const steps = (packed[0] === DEFLATED ? inflateRawSync(packed.subarray(1)) : packed.subarray(1)).toString();
  let id = 0;
  return (steps === "" ? [] : steps.split(",")).map((step) => {
    if (step.startsWith(REPEAT)) return Number(step.slice(1));
    id += Number(step);
    return id;
  });
}
