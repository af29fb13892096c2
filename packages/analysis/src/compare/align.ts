import { diffArrays } from "diff";

/** An item of each list, or of one list where the other has nothing for it. */
export interface Pair<T> {
  a: T | undefined;
  b: T | undefined;
}

/** Lines two lists up, keeping the order and every item of both. */
export type Aligner<T> = (a: readonly T[], b: readonly T[]) => Pair<T>[];

type Match = [inA: number, inB: number];

/** The shortest edit costs the length of the lists times its own, so the search for it ends here. */
const MOST_EDITS = 200;
const LOOK_AHEAD = 12;
const LEAST_LIKENESS = 0.25;

export function apart<T>(a: readonly T[], b: readonly T[]): Pair<T>[] {
  return [...a.map((item) => ({ a: item, b: undefined })), ...b.map((item) => ({ a: undefined, b: item }))];
}

export function inOrder<T>(a: readonly T[], b: readonly T[]): Pair<T>[] {
  return Array.from({ length: Math.max(a.length, b.length) }, (_, at) => ({ a: a[at], b: b[at] }));
}

function around<T>(a: readonly T[], b: readonly T[], matches: readonly Match[], between: Aligner<T>): Pair<T>[] {
  const pairs: Pair<T>[] = [];
  let nextA = 0;
  let nextB = 0;
  for (const [inA, inB] of [...matches, [a.length, b.length] as Match]) {
    if (inA > nextA || inB > nextB)
      for (const pair of between(a.slice(nextA, inA), b.slice(nextB, inB))) pairs.push(pair);
    if (inA < a.length) pairs.push({ a: a[inA], b: b[inB] });
    nextA = inA + 1;
    nextB = inB + 1;
  }
  return pairs;
}

/** The most matches that do not cross, from matches in the order of A. This is patience sorting. */
function uncrossed(matches: readonly Match[]): Match[] {
  interface Chain {
    match: Match;
    before: Chain | undefined;
  }
  const ends: Chain[] = [];
  for (const match of matches) {
    let low = 0;
    for (let high = ends.length; low < high; ) {
      const middle = (low + high) >> 1;
      if ((ends[middle]?.match[1] ?? 0) < match[1]) low = middle + 1;
      else high = middle;
    }
    ends[low] = { match, before: ends[low - 1] };
  }
  const kept: Match[] = [];
  for (let chain = ends.at(-1); chain; chain = chain.before) kept.push(chain.match);
  return kept.reverse();
}

function placesByKey(keys: readonly string[]): Map<string, number[]> {
  const places = new Map<string, number[]>();
  for (const [at, key] of keys.entries()) if (!places.get(key)?.push(at)) places.set(key, [at]);
  return places;
}

function uniqueMatches(a: readonly string[], b: readonly string[]): Match[] {
  const inB = placesByKey(b);
  return uncrossed(
    [...placesByKey(a)].flatMap(([key, [first, second]]): Match[] => {
      const [other, another] = inB.get(key) ?? [];
      return first !== undefined && other !== undefined && (second ?? another) === undefined ? [[first, other]] : [];
    }),
  );
}

/** Matches the nth use of each key with its nth use in the other list. */
function countedMatches(a: readonly string[], b: readonly string[]): Match[] {
  const inB = placesByKey(b);
  for (const places of inB.values()) places.reverse();
  return uncrossed(
    a.flatMap((key, at): Match[] => {
      const other = inB.get(key)?.pop();
      return other === undefined ? [] : [[at, other]];
    }),
  );
}

function shortestEditMatches(a: string[], b: string[]): Match[] | undefined {
  const changes = diffArrays(a, b, { maxEditLength: MOST_EDITS });
  if (!changes) return undefined;
  const matches: Match[] = [];
  let inA = 0;
  let inB = 0;
  for (const { added, removed, count } of changes) {
    if (!added && !removed) for (let step = 0; step < count; step++) matches.push([inA + step, inB + step]);
    if (!added) inA += count;
    if (!removed) inB += count;
  }
  return matches;
}

/** Pairs the items whose key occurs once in each list, and leaves what lies between them to `between`. */
export function byUniqueKey<T>(keyOf: (item: T) => string, between: Aligner<T>): Aligner<T> {
  return (a, b) => around(a, b, uniqueMatches(a.map(keyOf), b.map(keyOf)), between);
}

/** Pairs items with equal keys, and leaves what lies between them to `between`. Its cost is never quadratic. */
export function byKey<T>(keyOf: (item: T) => string, between: Aligner<T>): Aligner<T> {
  const stretch: Aligner<T> = (a, b) => {
    const keysA = a.map(keyOf);
    const keysB = b.map(keyOf);
    return around(a, b, shortestEditMatches(keysA, keysB) ?? countedMatches(keysA, keysB), between);
  };
  return (a, b) => {
    const matches = shortestEditMatches(a.map(keyOf), b.map(keyOf));
    return matches ? around(a, b, matches, between) : byUniqueKey(keyOf, stretch)(a, b);
  };
}

function likeness(one: ReadonlySet<string> | undefined, other: ReadonlySet<string> | undefined): number {
  if (!one?.size || !other?.size) return 0;
  let shared = 0;
  for (const word of one) if (other.has(word)) shared++;
  return (2 * shared) / (one.size + other.size);
}

/** Pairs items in order, but passes over a few where one further on has clearly more words in common. */
export function byLikeness<T>(wordsOf: (item: T) => ReadonlySet<string>): Aligner<T> {
  return (a, b) => {
    if (a.length === 0 || b.length === 0) return apart(a, b);
    const wordsA = a.map(wordsOf);
    const wordsB = b.map(wordsOf);
    const score = (inA: number, inB: number): number => likeness(wordsA[inA], wordsB[inB]);
    const matches: Match[] = [];
    for (let inA = 0, inB = 0; inA < a.length && inB < b.length; inA++, inB++) {
      let best: Match = [inA, inB];
      let bestScore = Math.max(score(inA, inB), LEAST_LIKENESS);
      for (let skip = 1; skip <= LOOK_AHEAD; skip++) {
        const further: Match[] = [
          [inA + skip, inB],
          [inA, inB + skip],
        ];
        for (const match of further) {
          const found = score(...match);
          // The item further on may suit the one that stands across from it even better.
          if (found <= bestScore || found <= score(inA + skip, inB + skip)) continue;
          best = match;
          bestScore = found;
        }
      }
      matches.push(best);
      [inA, inB] = best;
    }
    return around(a, b, matches, apart);
  };
}
