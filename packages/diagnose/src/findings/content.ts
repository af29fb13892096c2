import { type Block, excerpt, isRecord, plural, textOf, tryJson, unlabelResult } from "@context-lab/core";
import { sharedEnds } from "../same-block.ts";
import { eventOf, pathOf, type SeenBlock } from "../view.ts";
import type { Fault, Scene } from "./detector.ts";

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

/** In a prompt or a result it may well be what is being discussed, so there it must be all of a line or of a value. */
function stringifiedObject(text: string, { kind }: Block): Damage | null {
  const pattern =
    kind === "system" ? /(?<!["'`“])\[object Object\]|^(undefined|null|None)$/ : /(^|:) ?(\[object Object\][, ]*)+$/m;
  const found = pattern.exec(text);
  const count = text.split("[object Object]").length - 1;
  if (!found || (kind === "tool-result" && count * 60 < text.length)) return null;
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

function pythonRepr(text: string): Damage | null {
  if (
    !/^\s*(meta=None content=)?[[(]?\s*([A-Z]\w*(Content|Block|Part|Message|Result|Document)\(\w+=|<[\w.]+ object( \w+)? at 0x[\da-f]+>)/.test(
      text,
    )
  )
    return null;
  return {
    subject: "repr",
    says: "is a Python repr, not the text itself",
    evidence: quoteAround(text, 0),
    remedy: "str() was called on a list of objects. Join their text.",
  };
}

function doublyEncoded(text: string, { kind }: Block): Damage | null {
  const value = kind === "tool-result" && /^\s*["[{]/.test(text) ? tryJson(text) : undefined;
  const parts = isRecord(value) ? value.content : value;
  const isPart = (part: unknown): part is { text: string } =>
    isRecord(part) && part.type === "text" && typeof part.text === "string";
  const isJsonString = typeof value === "string" && /^\s*[[{]/.test(value) && tryJson(value) !== undefined;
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
    String.raw`[\[<(]\s*(\.\.\.|…)?\s*((tool )?(output|content|result|response|text|file) (was |has been |is )?)?(truncated|clipped)\b[^\]>)\n]{0,80}[\]>)]`,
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

export function mangledContent(scene: Scene): Fault[] {
  return scene.fresh.flatMap((seen): Fault[] => {
    const text = givenText(seen);
    const damage =
      text &&
      (stringifiedObject(text, seen.block) ?? pythonRepr(text) ?? doublyEncoded(text, seen.block) ?? base64Media(text));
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
          : `${plural(text.length, "character")} of ${whole.length.toLocaleString("en-US")} are left`,
        remedy: "Raise the limit on tool output, or let the model ask for the rest.",
      },
    ];
  });
}
