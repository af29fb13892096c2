// A signature is a Bloom filter of the short pieces of some text. It can say that a text is surely not in it, and never that it is.

const SPACE = 0x20;
/** From here on lie the scripts in which two characters make a word. */
const FIRST_IDEOGRAPH = 0x2e80;
/** About half of all bits are then set, which is where a Bloom filter rules out the most for its size. */
const BITS_PER_PROBE = 1.5;
/**
 * A text of three characters has only its one short piece to rule events out with, so that sets more bits, and passes by
 * chance one time in forty. A piece of four never comes alone.
 */
const PROBES = { short: 5, long: 2 };

function isPunctuation(unit: number): boolean {
  return unit < 0x80 && !(unit >= 0x61 && unit <= 0x7a) && !(unit >= 0x30 && unit <= 0x39);
}

/** Gives 30 bits, which V8 keeps in a set without allocating. */
function mix(hash: number, unit: number): number {
  const spread = Math.imul(hash ^ unit, 0x9e3779b1);
  return Math.imul(spread ^ (spread >>> 15), 0x85ebca6b) >>> 2;
}

/** The lowest bit of a piece says which kind it is. */
const asShort = (hash: number): number => hash | 1;
const asLong = (hash: number): number => hash & ~1;

/**
 * Adds the hash of every three and four characters in a row within the words of a folded text, skipping punctuation.
 * A piece depends on nothing around it, so every piece of a substring is a piece of the text. That is why no match is lost.
 */
export function addPieces(pieces: Set<number>, folded: string): Set<number> {
  let length = 0;
  // The hashes of the last one, two and three characters.
  let one = 0;
  let two = 0;
  let three = 0;
  for (let at = 0; at < folded.length; at++) {
    const unit = folded.charCodeAt(at);
    if (unit === SPACE) length = 0;
    if (isPunctuation(unit)) continue;
    length++;
    if (length >= 4) pieces.add(asLong(mix(three, unit)));
    three = mix(two, unit);
    two = mix(one, unit);
    one = mix(0, unit);
    if (length >= 3) pieces.add(asShort(three));
    if (length >= 2 && unit >= FIRST_IDEOGRAPH) pieces.add(asShort(two));
  }
  return pieces;
}

/** The bits that some pieces set, before they are wrapped to the size of a signature. */
export function probesOf(pieces: ReadonlySet<number>): number[] {
  const probes: number[] = [];
  for (const piece of pieces) {
    const count = piece === asShort(piece) ? PROBES.short : PROBES.long;
    for (let probe = 1; probe <= count; probe++) probes.push(mix(piece, probe << 20));
  }
  return probes;
}

export function signatureOf(pieces: ReadonlySet<number>): Uint8Array {
  const probes = probesOf(pieces);
  const signature = new Uint8Array(1 + Math.ceil((probes.length * BITS_PER_PROBE) / 8));
  for (const probe of probes) {
    const at = (probe >>> 3) % signature.length;
    signature[at] = (signature[at] ?? 0) | (1 << (probe & 7));
  }
  return signature;
}

/** Whether the signature that lies from `start` to `end` in `bytes` has all these bits. */
export function passes(bytes: Uint8Array, start: number, end: number, probes: readonly number[]): boolean {
  for (const probe of probes) {
    if (((bytes[start + ((probe >>> 3) % (end - start))] ?? 0) & (1 << (probe & 7))) === 0) return false;
  }
  return true;
}
