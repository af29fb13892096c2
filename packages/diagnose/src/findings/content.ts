import { excerpt, figure, isRecord, plural, textOf, tryJson, unlabelResult } from "@context-lab/core";
import { sharedEnds } from "../same-block.ts";
import { eventOf, pathOf, type SeenBlock } from "../view.ts";
import type { Fault, Scene } from "./detector.ts";
import { wordsOf } from "./tool-name.ts";

interface Damage {
  subject: string;
  /** It follows the block's name in a sentence. */
  says: string;
  evidence: string;
  remedy: string;
}

function quoteAround(text: string, at: number): string {
  return `“${excerpt(text.slice(Math.max(0, at - 30), at + 130), 160)}”`;
}

/** Who wrote a text. A `program` is one that a tool ran, and what it printed is no doing of the agent's. */
type Author = "system" | "user" | "tool" | "program";

const RUNS_PROGRAMS = /\b(bash|shell|powershell|sh|terminal|exec|execute|run|command|python|repl|eval)\b/;
const WARNS_OF_IT = /\b(never|not|don't|avoid|instead)\b/i;
const REPORTS_AN_ERROR = /error|exception|uncaught|warning|received|expected/i;

/** In a prompt or a result it may well be what is being discussed, so there it must be all of a line or of a value. */
function stringifiedObject(text: string, author: Author): Damage | null {
  if (author === "program") return null;
  const pattern =
    author === "system"
      ? /(?<!["'`“])\[object Object\]|^(undefined|null|None)$/g
      : /(^|:) ?(\[object Object\][, ]*)+$/gm;
  const isDiscussed = ({ index }: RegExpExecArray): boolean => {
    const lead =
      text
        .slice(Math.max(0, index - 60), index)
        .split(/\n|[.!?] /)
        .at(-1) ?? "";
    return author === "system" ? WARNS_OF_IT.test(lead) : author === "user" && REPORTS_AN_ERROR.test(lead);
  };
  const found = [...text.matchAll(pattern)].find((match) => !isDiscussed(match));
  const count = text.split("[object Object]").length - 1;
  if (!found || (author === "tool" && count * 60 < text.length)) return null;
  return {
    subject: "object",
    says:
      count === 0
        ? `is the literal text ${text}`
        : `holds the literal text [object Object]${count > 1 ? `, ${count} times` : ""}`,
    evidence: quoteAround(text, found.index),
    remedy: "A value went through a string template. Pass its text, or serialise it.",
  };
}

const WRAPPER_REPR = /^\s*(meta=None content=)?[[(]?\s*(?=[A-Z])\w*(Content|Block|Part|Message|Result|Document)\(\w+=/;
const OBJECT_REPR = /^\s*[[(]?\s*<[\w.]+ object( \w+)? at 0x[\da-f]+>/;

/** A record that wraps no text reads well enough as a repr, and a person who quotes one goes on to say something. */
function pythonRepr(text: string, author: Author): Damage | null {
  const isRepr = WRAPPER_REPR.test(text)
    ? /[( ](text|data|(page_)?content)=/.test(text)
    : author !== "program" && OBJECT_REPR.test(text);
  if (!isRepr || (author === "user" && !/[)\]>]$/.test(text.trimEnd()))) return null;
  return {
    subject: "repr",
    says: "is a Python repr, not the text itself",
    evidence: quoteAround(text, 0),
    remedy: "str() was called on a list of objects. Join their text.",
  };
}

/** The members of an MCP result. Any other record with `content` is the tool's own data. */
const ENVELOPE = new Set(["content", "isError", "is_error", "structuredContent", "_meta", "meta"]);

function doublyEncoded(text: string, author: Author): Damage | null {
  const value = (author === "tool" || author === "program") && /^\s*["[{]/.test(text) ? tryJson(text) : undefined;
  const parts = isRecord(value) && Object.keys(value).every((key) => ENVELOPE.has(key)) ? value.content : value;
  const isPart = (part: unknown): part is { text: string } =>
    isRecord(part) && part.type === "text" && typeof part.text === "string";
  const isJsonString =
    author === "tool" && typeof value === "string" && /^\s*[[{]/.test(value) && tryJson(value) !== undefined;
  const decoded = isJsonString
    ? value
    : Array.isArray(parts) && parts.length > 0 && parts.every(isPart)
      ? parts.map((part) => part.text).join("\n")
      : null;
  if (decoded === null) return null;
  return {
    subject: "json",
    says: `is JSON inside a string; decoded, it is ${plural(text.length - decoded.length, "character")} shorter`,
    evidence: quoteAround(text, 0),
    remedy: "Send the result's text or its parts, and do not serialise them a second time.",
  };
}

const MEDIA = new Map([
  ["iVBORw0KGgo", "PNG"],
  ["/9j/", "JPEG"],
  ["R0lGOD", "GIF"],
  ["UklGR", "WebP"],
  ["JVBERi0", "PDF"],
]);

function base64Media(text: string): Damage | null {
  for (const [opening, type] of MEDIA) {
    const at = text.indexOf(opening);
    const rest = at < 0 ? "" : text.slice(at);
    const length = `${rest} `.search(/[^A-Za-z0-9+/=]/);
    if (length < 200 || length * 2 < text.length) continue;
    return {
      subject: "base64",
      says: `is mostly a base64 ${type} in a text block`,
      evidence: `${plural(length, "character")} from ${quoteAround(text, at)}`,
      remedy: "Send it as an image or a file part, and leave it out of the text.",
    };
  }
  return null;
}

/** The marks that agents leave where they cut. The word alone is not one. */
const CUT = new RegExp(
  [
    String.raw`(?!(?<=[\w\])])[\[<(]truncated[\]>)]|(?<=\b(if|while) )\()[\[<(]\s*(\.\.\.|…)?\s*((tool )?(output|content|result|response|text|file) (was |has been |is )?)?(truncated|clipped)\b[^\]>)\n]{0,80}[\]>)]`,
    String.raw`[\[<(]\s*(\.\.\.|…)?\s*omitted \d[^\]>)\n]{0,60}[\]>)]`,
    String.raw`(\.\.\.|…|\[)\s*\(?\d[\d,]* (more )?(tokens|lines|chars|characters|bytes) (truncated|omitted|elided)`,
    String.raw`^(warning: )?(truncated output|output truncated)\b`,
    String.raw`(\.\.\.|…) ?truncated\.*$`,
  ].join("|"),
  "im",
);

export function cutMarkIn(text: string): RegExpExecArray | null {
  return CUT.exec(text);
}

function givenText({ block }: SeenBlock): string | null {
  if (block.kind === "tool-result") return unlabelResult(block.text).text;
  return block.kind === "system" || block.kind === "user" ? block.text : null;
}

function nameOf({ view }: Scene, seen: SeenBlock): string {
  const what =
    seen.block.kind === "tool-result"
      ? "A tool result"
      : seen.block.kind === "system"
        ? "The system prompt"
        : "A user message";
  return `${what} (${pathOf(view, seen)})`;
}

function authorOf({ events }: Scene, seen: SeenBlock): Author {
  if (seen.block.kind !== "tool-result") return seen.block.kind === "system" ? "system" : "user";
  const result = events[(eventOf(seen) ?? 0) - 1];
  const call = result?.type === "tool.result" ? events[(result.call ?? 0) - 1] : undefined;
  return call?.type === "tool.call" && RUNS_PROGRAMS.test(wordsOf(call.name)) ? "program" : "tool";
}

export function mangledContent(scene: Scene): Fault[] {
  return scene.fresh.flatMap((seen): Fault[] => {
    const text = givenText(seen);
    const author = authorOf(scene, seen);
    const damage =
      text &&
      (stringifiedObject(text, author) ?? pythonRepr(text, author) ?? doublyEncoded(text, author) ?? base64Media(text));
    if (!damage) return [];
    const { says, ...rest } = damage;
    return [
      {
        ...rest,
        kind: "mangled-content",
        events: seen.traced.events.slice(0, 1),
        message: `${nameOf(scene, seen)} ${says}.`,
      },
    ];
  });
}

export function truncatedContent(scene: Scene): Fault[] {
  return scene.fresh.flatMap((seen): Fault[] => {
    const text = givenText(seen) ?? "";
    const original = scene.events[(eventOf(seen) ?? 0) - 1];
    const whole = original && "parts" in original ? textOf(original.parts) : "";
    const isShortened =
      seen.block.kind === "tool-result" &&
      text.length < whole.length &&
      sharedEnds(text, whole).start >= Math.max(16, text.length / 2);
    // Instructions often explain the marks, and a person may quote one.
    const mark = seen.block.kind === "tool-result" || seen.traced.events.length > 1 ? cutMarkIn(text) : null;
    if (!mark && !(isShortened && seen.traced.events.length > 1)) return [];
    const kept =
      whole.length > text.length
        ? ` Event ${original?.seq} has the whole of it.`
        : " What stood there is in no request.";
    return [
      {
        kind: "truncated-content",
        events: seen.traced.events.slice(0, 1),
        message: `${nameOf(scene, seen)} was cut before the model got it.${kept}`,
        evidence: mark
          ? quoteAround(text, mark.index)
          : `${plural(text.length, "character")} of ${figure(whole.length)} are left`,
        remedy: "Raise the limit on tool output, or let the model ask for the rest.",
      },
    ];
  });
}
