import { hash } from "node:crypto";
import {
  excerpt,
  FIELD_KIND,
  LIMITS,
  messageOf,
  plural,
  type Redaction,
  SECRET_FIELD,
  SECRET_FORMS,
  type SecretForm,
  UserError,
} from "@context-lab/core";
import type { Editor } from "./editor.ts";
import { replacerOf } from "./replacer.ts";

const BEFORE_CHARS = 24;
const SHOWN_CHARS = 4;
const SHORTEST_FIELD = 8;
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t" };
/** A terminal's colour code, which ends in a letter and so would run into what follows. */
const COLOUR = /(?:\p{Cc}|\\(?:x1b|033|e))\[[\d;]*[mK]/gu;

export interface Found extends Redaction {
  value: string;
}

export function userForms(patterns: readonly string[]): SecretForm[] {
  return patterns.map((source) => {
    try {
      return { kind: `the pattern ${excerpt(source, 60)}`, pattern: new RegExp(source, "g") };
    } catch (error) {
      throw new UserError(
        "invalid-input",
        `A pattern is a regular expression, and this one is not: ${messageOf(error)}. Put \\ before a special character to match it as it is.`,
      );
    }
  });
}

/** A text as it reads without the escapes of a string literal or of a URL. */
function unescaped(text: string): string {
  return text
    .replace(/(?<!\\)\\+(?:u([\da-f]{4})|([nrt"/]))/gi, (_, code?: string, char = "") =>
      code ? String.fromCharCode(Number.parseInt(code, 16)) : (ESCAPES[char] ?? char),
    )
    .replace(/(?:%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
}

function masked(value: string): string {
  const shown = Math.min(SHOWN_CHARS, Math.floor(value.length / 5));
  return `${excerpt(`${value.slice(0, Math.max(shown, 1))}…${value.slice(value.length - shown)}`, 20)} (${plural(value.length, "character")})`;
}

/** Notes each distinct secret, and changes nothing. */
export class Finder implements Editor {
  readonly unsearchable = new Map<string, string>();
  readonly matched = new Set<SecretForm>();
  private readonly seen = new Map<string, Found & { isCut: boolean }>();
  private readonly known: readonly SecretForm[];
  private readonly own: readonly SecretForm[];
  private place = "";

  /** `known` are forms beside the built-in ones, and `own` the user's. */
  constructor(known: readonly SecretForm[], own: readonly SecretForm[]) {
    this.known = [...known, ...SECRET_FORMS];
    this.own = own;
  }

  at(place: string): void {
    this.place = place;
  }

  remnants(text: string): string {
    return text;
  }

  sought(text: string): string {
    return text;
  }

  withholds(what: string): boolean {
    if (!this.unsearchable.has(what)) this.unsearchable.set(what, this.place);
    return false;
  }

  private note(value: string, facts: Pick<Found, "kind" | "byPattern" | "before">, isCut = false): void {
    const earlier = this.seen.get(value);
    if (earlier) {
      earlier.byPattern ||= facts.byPattern;
      earlier.isCut &&= isCut;
    }
    if (earlier || value.trim() === "" || value.startsWith("[redacted ")) return;
    if (this.seen.size >= LIMITS.redactions)
      throw new UserError(
        "too-large",
        `More than ${plural(LIMITS.redactions, "different text")} would be redacted, the last for ${facts.kind}. Narrow the patterns.`,
      );
    const id = hash("sha256", value, "hex").slice(0, 8);
    this.seen.set(value, { ...facts, value, isCut, id, masked: masked(value), place: this.place });
  }

  text(text: string, key = ""): string {
    if (SECRET_FIELD.test(key) && text.length >= SHORTEST_FIELD)
      this.note(text.replace(/^(Bearer|Basic) /, ""), { kind: FIELD_KIND, byPattern: false, before: `"${key}": ` });
    const readings = new Set([
      text,
      unescaped(text).replace(COLOUR, " "),
      ...(/secret|key|token|passw/i.test(key) ? [`${key}=${text}`] : []),
    ]);
    for (const reading of readings) {
      for (const form of [...this.known, ...this.own]) {
        const byPattern = this.own.includes(form);
        if (byPattern && reading === `${key}=${text}`) continue;
        for (const match of reading.matchAll(form.pattern)) {
          const value = match.groups?.secret ?? match[0];
          const start = match.index + match[0].lastIndexOf(value);
          const before = reading.slice(Math.max(0, start - BEFORE_CHARS), start).match(/(?:^|\s)\S*\s?$/)?.[0] ?? "";
          if (value !== "") this.matched.add(form);
          this.note(
            value,
            { kind: form.kind, byPattern, before },
            value.endsWith("…") || reading[start + value.length] === "…",
          );
        }
      }
    }
    return text;
  }

  /** Without those that are only another one escaped, or cut short for a title. */
  found(): Found[] {
    const all = [...this.seen.values()];
    const whole = all.filter(({ isCut }) => !isCut).sort((a, b) => a.value.length - b.value.length);
    const isFormOf = (value: string, other: Found): boolean =>
      other.value.length < value.length && unescaped(value) === other.value;
    const distinct = whole.filter(
      ({ value }) => !/[\\%]/.test(value) || !whole.some((other) => isFormOf(value, other)),
    );
    const replace = replacerOf(distinct.map(({ value }) => value));
    const isCutOfAnother = ({ value }: Found): boolean =>
      /^\[redacted \d+\]…$/.test(replace(`${value.replace(/…$/, "")}…`));
    const kept = all.filter((each) => (each.isCut ? !isCutOfAnother(each) : distinct.includes(each)));
    return kept.map(({ isCut: _isCut, ...found }) => ({
      ...found,
      before: excerpt(replace(found.before), BEFORE_CHARS * 2),
    }));
  }
}
