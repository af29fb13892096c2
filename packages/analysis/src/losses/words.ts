import { type EventOf, tryJson } from "@context-lab/core";

/** A word that cannot be put in other words. An `id` mixes digits with letters or marks, as `KT-19`, `1.2.3` and a hash do. */
export interface ExactWord {
  kind: "name" | "number" | "path" | "url" | "id";
  text: string;
  /** Its offset in the text that it was taken from. */
  at: number;
}

/** The scripts that are written without spaces, or that join endings to a foreign word. They part tokens as a space does. */
export const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Hangul}`;

/** A token is bounded, since megabytes of base64 in one run would overflow the matcher's stack. */
const TOKEN = new RegExp(
  String.raw`(?:https?|wss?|s3|gs|ssh|ftp|postgres(?:ql)?|mysql|redis|mongodb|amqp):\/\/[!#-&*-;=?-Z_a-z~]+` +
    String.raw`|(?:[\w@~./\\:+-]|(?<=\d),(?=\d{3}(?!\d))|(?<=(?<![\w,.])\d{1,3}),(?=\d\d?(?!,?\d))|(?![\0-\x7f${UNSPACED}])[\p{L}\p{M}\p{Nd}]){1,10000}`,
  "gu",
);
const QUOTED = /`([^`\n]{1,80})`|"([^"\n]{2,40})"|“([^”\n]{2,40})”|[「『«]\s?([^」』»\n]{2,40}?)\s?[」』»]/g;
const LONGEST_WORD = 300;
const MOST_QUOTED_WORDS = 4;

const NUMBER = /^[-+~]?(\d+(?:[,_]\d{3})*(?:[.,]\d+)?(?:[kK](?![a-zA-Z]))?)(?:-?[a-z]{1,7}|[KMGT]i?B|[MB])?$/;
const HEX = /^(?=.*[a-f])[\da-f]{6,}$/;
const FILE_NAME =
  /(?:^|[\p{L}\d_\]-])\.(?:[a-z][a-z\d]{0,3}|ipynb|swift|scala|proto|gradle|svelte|graphql|jsonl|gitignore)$/u;
const ABBREVIATION = /^(?:\p{L}\.)+\p{L}$/u;
const PATH_START =
  /^(?:\.{0,2}[/\\][\p{L}_.]|~\/|[A-Za-z]:[/\\]|(?:src|lib|tests?|docs?|apps?|packages|bin|config|scripts|origin|feature)\/)/u;
/** Capitals that stress a word or belong to the language, and name nothing. */
const NO_NAMES = new Set(
  `i ok okay no not never always must do don dont only all any and or but the is are it this that very important note todo please asap
  btw fyi stop now yes should before after every critical warning use if when then you we`.split(/\s+/),
);
/** German gives every noun a capital. */
const GERMAN = /\b(?:der|das|und|nicht|ist|bitte|eine[nmr]?|auf|für|nie|niemals|immer|keine?)\b/i;
/** The word after these is a value, however plain it looks. */
const GIVES_VALUE =
  /(?:[\p{L}\d]=|\b(?:called|named) |\b(?:code ?word|pass ?(?:word|phrase)|name|secret|keyword|branch|remember\b.{1,60}) is )$/iu;

function isPath(token: string): boolean {
  if (ABBREVIATION.test(token) || !/\p{L}/u.test(token)) return false;
  if (FILE_NAME.test(token)) return !token.includes("@") || token.includes("/");
  return PATH_START.test(token) || (token.includes("/") && (token.endsWith("/") || /[_.]/.test(token)));
}

function isCodeName(token: string): boolean {
  if (!/\p{L}/u.test(token) || NO_NAMES.has(token.toLowerCase())) return false;
  return /[_@]|^--\p{L}|\p{Ll}\p{Lu}|^\p{Lu}{2}/u.test(token);
}

/** Says whether a plain token is a name, from where it stands. */
type NameTest = (token: string, at: number) => boolean;

function inParts(token: string, at: number, separator: RegExp, isName: NameTest): ExactWord[] {
  let offset = at;
  return token.split(separator).flatMap((part) => {
    const words = classify(part, offset, isName);
    offset += part.length + 1;
    return words;
  });
}

function classify(raw: string, from: number, isName: NameTest): ExactWord[] {
  if (raw.length > LONGEST_WORD) return [];
  const lead = /^(?:\.{3,}|[:+]+|@(?=.*[/.])|-(?![-\d]))?/.exec(raw)?.[0].length ?? 0;
  const text = raw.slice(lead).replace(/[.:,;!?*+\\-]+$/, "");
  const at = from + lead;
  if (!/[\p{L}\d]/u.test(text)) return [];
  if (text.includes("://")) return [{ kind: "url", text, at }];
  const number = HEX.test(text) ? undefined : NUMBER.exec(text)?.[1];
  if (number) return [{ kind: "number", text: number, at: at + text.indexOf(number) }];
  // A line number after a path is no fact of its own.
  const file = text.replace(/(?::\d+(?:-\d+)?){1,2}$/, "");
  if (!file.slice(2).includes(":") && isPath(file) && (file === text || !/\.(?:com|org|net|io|dev)$/.test(file)))
    return [{ kind: "path", text: file, at }];
  if (/^\d+[-/]\d+$/.test(text)) return inParts(text, at, /[-/]/, isName);
  if (/^v?\d[\d.:/TZ+-]+$/.test(text)) return [{ kind: "id", text, at }];
  if (text.includes("@")) return [{ kind: "name", text, at }];
  if (/[:/\\.]/.test(text) && !/^[\w-]+\.\d[\w.-]*$/.test(text))
    return ABBREVIATION.test(text) ? [] : inParts(text, at, /[:/\\.]/, isName);
  if (/\d/.test(text)) return [{ kind: "id", text, at }];
  // In `TypeScript-based`, only the first part is a name.
  if (/^\p{Lu}[^-]*-\p{Ll}+$/u.test(text)) return inParts(text, at, /-/, isName);
  return isCodeName(text) || isName(text, at) ? [{ kind: "name", text, at }] : [];
}

/** A closing tag and a command such as `/compact` look like paths, and a colour looks like a hash. */
function isMarkup(text: string, { 0: token, index }: RegExpExecArray): boolean {
  const before = text[index - 1];
  if (before === "#") return HEX.test(token);
  return /^\/[\w:-]+$/.test(token) && (before === "<" || index === 0);
}

function tokensIn(text: string, isName: NameTest): ExactWord[] {
  return [...text.matchAll(TOKEN)].flatMap((match) =>
    isMarkup(text, match) ? [] : classify(match[0], match.index, isName),
  );
}

/** The names, numbers, paths, URLs and ids of one sentence, in order. */
export function exactWordsOf(sentence: string): ExactWord[] {
  const plain = sentence.match(/\p{L}{4,}/gu) ?? [];
  const isHeading = plain.length > 1 && plain.every((word) => /^\p{Lu}/u.test(word));
  const isShouted = plain.length > 1 && !/\p{Ll}/u.test(sentence);
  const capitalsName = !isHeading && !GERMAN.test(sentence);
  const words = tokensIn(sentence, (token, at) => {
    if (token.length < 2 || NO_NAMES.has(token.toLowerCase())) return false;
    const before = sentence.slice(Math.max(0, at - 80), at);
    if (GIVES_VALUE.test(before) && !/^(?:an?|on|in|at|to|for|by|from|with|my|our)$/.test(token)) return true;
    return capitalsName && /^\p{Lu}/u.test(token) && /[\p{L}\d,][ (]*$/u.test(before);
  }).filter(({ kind, text }) => !(isShouted && kind === "name" && /^\p{L}+$/u.test(text)));
  const quoted = [...sentence.matchAll(QUOTED)].flatMap((match): ExactWord[] => {
    const text = match.slice(1).join("");
    const at = match.index + match[0].indexOf(text);
    const hasWords = words.some((word) => word.at >= at && word.at < at + text.length);
    if (hasWords || text.split(" ").length > MOST_QUOTED_WORDS || !/\p{L}{2}/u.test(text)) return [];
    return [{ kind: /^[\w-]+(?:\/[\w-]+)+$/.test(text) ? "path" : "name", text, at }];
  });
  return [...words, ...quoted].sort((a, b) => a.at - b.at);
}

/** Short or round numbers, years and short codes turn up by chance, so an equal one elsewhere shows nothing. */
function isValue({ kind, text }: ExactWord): boolean {
  if (kind === "number") return /^\d{4,}$/.test(text) && !/00$|^(?:19|20)\d\d$/.test(text);
  if (kind === "id") return text.length >= 5 && /\d.*\d/.test(text);
  if (kind === "path") return /\w[/\\]\w/.test(text) && !text.startsWith("/dev/");
  return kind === "url" || /\w@\w.*\./.test(text);
}

/** The stretches between spaces that have a digit, a slash or an at sign. Every value has one, and most of a text has none. */
function* markedStretches(text: string): Generator<{ stretch: string; at: number }> {
  const mark = /[\d/\\@]\S*/g;
  for (let match = mark.exec(text); match; match = mark.exec(text)) {
    let at = match.index;
    while (at > 0 && /\S/.test(text.charAt(at - 1))) at--;
    if (mark.lastIndex - at >= 4) yield { stretch: text.slice(at, mark.lastIndex), at };
  }
}

/** The ids, paths, URLs, addresses and long numbers of a text that a program wrote. Each is given once, up to `limit` of them. */
export function valuesIn(text: string, limit = Number.POSITIVE_INFINITY): ExactWord[] {
  const values = new Map<string, ExactWord>();
  for (const { stretch, at } of markedStretches(text)) {
    for (const word of tokensIn(stretch, () => false)) {
      if (isValue(word) && !values.has(word.text)) values.set(word.text, { ...word, at: at + word.at });
      if (values.size >= limit) return [...values.values()];
    }
  }
  return [...values.values()];
}

function leavesOf(value: unknown): string[] {
  const leaves: string[] = [];
  const pending = [value];
  for (const each of pending) {
    if (typeof each === "object" && each !== null) for (const member of Object.values(each)) pending.push(member);
    else leaves.push(String(each));
  }
  return leaves;
}

/** What a call's arguments say, without the names of their members and without JSON's escapes. */
export function textOfArguments(call: Pick<EventOf<"tool.call">, "arguments">): string {
  return leavesOf(tryJson(call.arguments) ?? call.arguments).join("\n");
}

/** The values that a call passes to its tool. Their offsets are into `textOfArguments`. */
export function valuesUsedBy(call: Pick<EventOf<"tool.call">, "arguments">): ExactWord[] {
  return valuesIn(textOfArguments(call));
}
