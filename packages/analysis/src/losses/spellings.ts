import { foldText } from "../trace/fold-text.ts";
import type { ExactWord } from "./words.ts";

/** Says whether a folded text holds something. */
export type TextTest = (folded: string) => boolean;

const NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split(" ");
const MONTHS = "january february march april may june july august september october november december".split(" ");
const GROUP_MARKS = [",", "_", ".", " ", "'"];
const AROUND = 12;
const LONGEST_PATH = 300;

/** Whether `part` stands in `text` at some place where `fits` accepts what comes before and after it. */
function standsIn(
  text: string,
  part: string,
  reach: number,
  fits: (before: string, after: string) => boolean,
): boolean {
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) {
    const end = at + part.length;
    if (fits(text.slice(Math.max(0, at - reach), at), text.slice(end, end + AROUND))) return true;
  }
  return false;
}

/** A unit may follow a number. Anything else that joins it to letters or digits makes it part of another token. */
function isWholeNumber(before: string, after: string): boolean {
  const joinsBefore = /[a-z\d]$|\d\.$|(?:\d[a-f]|[a-f]\d)[a-f\d]*-$/.test(before) && !/\\[nrt]$/.test(before);
  const joinsAfter = /^(?:[a-z]*\d|\.0*[1-9]|[,_]\d{3}(?!\d)|-[a-f\d]*(?:\d[a-f]|[a-f]\d))/.test(after);
  return !joinsBefore && !joinsAfter;
}

function numberTest(written: string): TextTest {
  const bare = written.replace(/[,_]/g, "");
  const plain = bare.endsWith("k") ? String(Math.round(Number.parseFloat(bare) * 1000)) : bare;
  const [whole = "", fraction = ""] = plain.split(".");
  const decimals = fraction.replace(/0+$/, "").replace(/^(?=.)/, ".");
  const grouped = GROUP_MARKS.map((mark) => whole.replace(/\B(?=(?:\d{3})+$)/g, mark) + decimals);
  const thousands = /[1-9]\d*00$/.test(plain) && !fraction && whole.length > 3 ? [`${Number(whole) / 1000}k`] : [];
  const spellings = [...new Set([written, plain, ...grouped, ...thousands, plain.replace(".", ",")])];
  const words = [NUMBER_WORDS[Number(plain)], ...(plain === "2" ? ["both", "twice"] : [])];
  // Node 18 is still there in v18, and Python 3.11 in 3.11.4. One digit after a v is too common to show anything.
  const fits = (before: string, after: string): boolean =>
    isWholeNumber(
      plain.length > 1 ? before.replace(/\bv$/, "") : before,
      decimals ? after.replace(/^0+|^\.\d.*/, "") : after,
    ) && !(whole.length === 3 && /\d,$/.test(before));
  return (text) =>
    spellings.some((spelling) => standsIn(text, spelling, AROUND, fits)) ||
    words.some((word) => word && standsIn(text, word, 1, (before, after) => !/\w/.test(before + after.charAt(0))));
}

/** In much of the world, `1.500` is fifteen hundred and `0,75` is three quarters. The second may also be a list of two. */
function localNumberTest(written: string): TextTest {
  if (/^[1-9]\d{0,2}\.\d{3}$/.test(written)) {
    const readings = [written, written.replace(".", "")].map(numberTest);
    return (text) => readings.some((test) => test(text));
  }
  if (!/^\d+,\d\d?$/.test(written)) return numberTest(written);
  const decimal = numberTest(written.replace(",", "."));
  const listed = written.split(",").map(numberTest);
  return (text) => decimal(text) || listed.every((test) => test(text));
}

function idTest(id: string): TextTest {
  const [, month, day] = /^\d{4}-(\d\d)-(\d\d)$/.exec(id) ?? [];
  const name = MONTHS[Number(month) - 1]?.slice(0, 3);
  const date = name
    ? new RegExp(String.raw`\b${name}\w*\.? 0?${Number(day)}(?!\d)|\b0?${Number(day)}\w{0,2} ${name}`)
    : null;
  // A commit is the same commit by the start of its hash.
  const short = /^[\da-f]{12,}$/.test(id) ? id.slice(0, 7) : null;
  const bare = id.replace(/^v(?=\d)/, "");
  const fits = (before: string, after: string): boolean =>
    !(/^\d/.test(bare) && /\d\.?$/.test(before)) && !(/\d$/.test(bare) && /^\d/.test(after));
  return (text) =>
    standsIn(text, bare, 2, fits) ||
    (short !== null && standsIn(text, short, 1, (before, after) => !/\w/.test(before + after.charAt(0)))) ||
    date?.test(text) === true;
}

function segmentsOf(path: string): string[] {
  return path.split(/[/\\]+/).filter((segment) => !/^(?:\.*|~|…)$/.test(segment));
}

export function baseName(path: string): string {
  return segmentsOf(path).at(-1) ?? path;
}

/** Whether two paths may name one file: the shorter is the end of the longer, as a relative path is of a whole one. */
export function isSamePath(one: string, other: string): boolean {
  const first = segmentsOf(one).reverse();
  const second = segmentsOf(other).reverse();
  const shared = Math.min(first.length, second.length);
  return shared > 0 && first.slice(0, shared).every((segment, at) => segment === second[at]);
}

function pathTest(path: string): TextTest {
  const base = baseName(path);
  // A folder's last name alone is an ordinary word, such as `test`.
  const needsFolder = !base.includes(".") && segmentsOf(path).length > 1;
  const fits = (before: string, after: string): boolean => {
    let start = before.length;
    while (start > 0 && /[\p{L}\d_.~/\\-]/u.test(before.charAt(start - 1))) start--;
    const written = before.slice(start) + base;
    return !/^\w/.test(after) && isSamePath(written, path) && !(needsFolder && written === base && after[0] !== "/");
  };
  return (text) => text.includes(path) || standsIn(text, base, LONGEST_PATH, fits);
}

function nameTest(written: string): TextTest {
  const parts = foldText(written.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, " ")).split(/[ _-]+/);
  const joined = [" ", "_", "-", ""].map((joint) => parts.filter(Boolean).join(joint));
  const month = MONTHS.indexOf(foldText(written));
  const date = month < 0 ? null : new RegExp(String.raw`\b${MONTHS[month]?.slice(0, 3)}\b|\d-0?${month + 1}-\d`);
  const singular = foldText(written.replace(/(?<=\p{L}{3})s$/u, ""));
  const spellings = [...new Set([singular, ...joined])];
  // A short name stands inside many words by chance, as Ann does in `planning` and EU in `queue`.
  const isShort = /^[a-z]{1,4}$/i.test(written);
  const fits = (before: string, after: string): boolean =>
    !isShort || ((!/[a-z]$/.test(before) || /\\[nrt]$/.test(before)) && /^s?(?![a-z])/.test(after));
  return (text) => spellings.some((spelling) => standsIn(text, spelling, 2, fits)) || Boolean(date?.test(text));
}

/** Finds a word in any spelling that means the same: `1,200` as `1200`, a path as a relative one, `rate_limit` as `rate limit`. */
export function spellingTest({ kind, text }: Pick<ExactWord, "kind" | "text">): TextTest {
  const folded = foldText(text);
  switch (kind) {
    case "number":
      return localNumberTest(folded);
    case "id":
      return idTest(folded);
    case "path":
      return pathTest(folded);
    case "name":
      return nameTest(text);
    case "url": {
      const address = folded.replace(/^\w+:\/\/(?:www\.)?|\/$/g, "");
      return (held) => held.includes(address);
    }
  }
}
