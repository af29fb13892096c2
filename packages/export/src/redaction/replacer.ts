import { literalPattern } from "@context-lab/core";
import type { Editor } from "./editor.ts";
import { type Remnant, remnantFinder } from "./remnants.ts";

/** The least of a secret's start that is redacted where a title or a list has cut it short. */
const SHORTEST_CUT = 4;
/** The least of a secret that counts as one in a text that is searched for. */
const SHORTEST_PIECE = 8;
/** A longer secret is matched in parts, since the engine refuses an expression that is too large. */
const PART_CHARS = 400;

function anyCase(hex: string): string {
  return hex.replace(/[a-f]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);
}

/** One character in every form that a string literal, a URL or HTML may give it. */
function charPattern(char: string): string {
  const units = char.split("").map((unit) => `\\\\{1,8}u${anyCase(unit.charCodeAt(0).toString(16).padStart(4, "0"))}`);
  const inUrl = anyCase(Buffer.from(char).toString("hex")).replace(/(?:\d|\[..\]){2}/g, "%$&");
  const code = char.codePointAt(0) ?? 0;
  const forms = [`${/["'/\\]/.test(char) ? "\\\\{0,8}" : ""}${literalPattern(char)}`, units.join(""), inUrl];
  const named = { "&": "amp", "<": "lt", ">": "gt", '"': "quot" }[char];
  if (/\W/.test(char)) forms.push(`&(?:#${code}|#x${anyCase(code.toString(16))}${named ? `|${named}` : ""});`);
  return `(?:${forms.join("|")})`;
}

function valuePattern(value: string): RegExp[] {
  const pieces = value.trim().match(/\s+|./gsu) ?? [];
  const sources = pieces.map((piece) =>
    /^\s/.test(piece) ? "(?:\\s|\\\\{1,8}[nrt]|%(?:20|0[9aAdD])|\\+)+?" : charPattern(piece),
  );
  return Array.from(
    { length: Math.ceil(sources.length / PART_CHARS) },
    (_, at) => new RegExp(sources.slice(at * PART_CHARS, (at + 1) * PART_CHARS).join(""), at === 0 ? "g" : "y"),
  );
}

type Span = [from: number, to: number];

function spansOf(text: string, [first, ...rest]: readonly RegExp[]): Span[] {
  const spans: Span[] = [];
  for (const match of first ? text.matchAll(first) : []) {
    let end = match.index + match[0].length;
    // As much of a long secret as follows is taken, even if it then breaks off.
    for (const part of rest) {
      part.lastIndex = end;
      if (!part.test(text)) break;
      end = part.lastIndex;
    }
    spans.push([match.index, end]);
  }
  return spans;
}

/** Where the text has the start of a value, followed by an ellipsis. */
function cutSpans(text: string, value: string): Span[] {
  const flat = value.trim().replace(/\s+/g, " ");
  const opening = flat.slice(0, SHORTEST_CUT);
  const spans: Span[] = [];
  for (let from = text.indexOf(opening); from >= 0; from = text.indexOf(opening, from + 1)) {
    let length = opening.length;
    while (length < flat.length && text[from + length] === flat[length]) length++;
    if (text[from + length] === "…") spans.push([from, from + length]);
  }
  return spans;
}

/** Secrets that overlap go together. */
function labelled(text: string, spans: Remnant[]): string {
  let [result, done] = ["", 0];
  for (const { from, to, value } of spans.sort((a, b) => a.from - b.from || b.to - a.to)) {
    if (from >= done) result += `${text.slice(done, from)}[redacted ${value + 1}]`;
    done = Math.max(done, to);
  }
  return spans.length === 0 ? text : result + text.slice(done);
}

/** Gives the function that puts `[redacted N]` for each value. */
export function replacerOf(values: readonly string[]): (text: string) => string {
  const secrets = values.map((value, at) => ({ value, parts: valuePattern(value), at }));
  return (text) => {
    const hasCut = text.includes("…");
    const spans = secrets
      .filter(({ value }) => hasCut || text.length * 2 >= Math.min(value.trim().length, PART_CHARS))
      .flatMap(({ value, parts, at }) =>
        [...spansOf(text, parts), ...(hasCut ? cutSpans(text, value) : [])].map(([from, to]) => ({
          from,
          to,
          value: at,
        })),
      );
    return labelled(text, spans);
  };
}

/** A search ignores case, and so does this. Labels are no part of what was typed. */
function sharesPiece(sought: string, value: string): boolean {
  const [typed, secret] = [sought.replace(/\[redacted \d+\]/g, "\0").toLowerCase(), value.toLowerCase()];
  const length = Math.min(SHORTEST_PIECE, secret.length);
  for (let at = 0; at + length <= typed.length; at++) if (secret.includes(typed.slice(at, at + length))) return true;
  return false;
}

/** Replaces these values, and withholds whatever might hold one unseen. */
export function redactor(values: readonly string[]): Editor {
  const [replace, findRemnants] = [replacerOf(values), remnantFinder(values)];
  return {
    // A pattern for digits must not eat the labels of a layer below.
    text: (text) =>
      text
        .split(/(\[redacted \d+\])/)
        .map((piece, at) => (at % 2 === 0 ? replace(piece) : piece))
        .join(""),
    remnants: (text) => labelled(text, findRemnants(text)),
    sought(text) {
      const value = values.findIndex((each) => sharesPiece(text, each));
      return value < 0 ? text : labelled(text, [{ from: 0, to: text.length, value }]);
    },
    withholds: () => true,
    at: () => undefined,
  };
}
