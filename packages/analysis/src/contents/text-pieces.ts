import { excerpt } from "@context-lab/core";
import { sectionsIn, type TextPlace } from "@context-lab/profiles";
import type { ContentKind } from "./kinds.ts";

const NAME_CHARS = 70;

/** One named thing in a block or an event, such as a rule file inside a system prompt. */
export interface Piece {
  kind: ContentKind;
  /** For a rule file, its path. */
  name: string;
  /** What it says, without the marks that an agent put around it. */
  text: string;
  /** Its stretch of the text that was split, marks included. The pieces of a text cover it whole. */
  start: number;
  end: number;
  /** For a list, such as that of the skills. */
  entries?: number;
  /** Nothing says what it is, so its name is its first words. */
  isNamedByText?: boolean;
}

/** What a text is apart from the sections that an agent marks in it. Without a name, it is named by its first words. */
export interface Host {
  kind: ContentKind;
  name?: string;
}

/** The first words of a text, after any tags that open it. */
export function gistOf(text: string): string {
  const words = text.replace(/^(?:\s*<[\w -]+>)+/, "");
  return excerpt(/\S[^\n]*/.exec(words)?.[0].replace(/<\/[\w -]+>\s*$/, "") ?? text, NAME_CHARS) || "Empty text";
}

export function wholePiece(text: string, { kind, name }: Host): Piece {
  return { kind, name: name ?? gistOf(text), text, start: 0, end: text.length, ...(!name && { isNamedByText: true }) };
}

/** Splits a text at the marks of known agents. Which marks count depends on the place, so that quoting one makes no rule file. */
export function piecesOfText(text: string, place: TextPlace, host: Host): Piece[] {
  const pieces: Piece[] = [];
  let at = 0;
  const keepRest = (end: number): void => {
    const rest = text.slice(at, end);
    if (rest.trim() === "") return;
    pieces.push({ ...wholePiece(rest.trim(), host), start: at, end });
    at = end;
  };
  for (const { kind, name, body, start, end, entries } of sectionsIn(text, place)) {
    keepRest(start);
    pieces.push({
      ...wholePiece(body, { kind, name: name || undefined }),
      start: at,
      end,
      ...(entries && { entries }),
    });
    at = end;
  }
  if (pieces.length === 0) return [wholePiece(text, host)];
  keepRest(text.length);
  return pieces.map((piece, index) => (index === pieces.length - 1 ? { ...piece, end: text.length } : piece));
}

/** Most tokenizers give about one token for each of these. */
const TOKEN_LIKE = /[A-Z]?[a-z]{1,9}|[A-Z]{1,4}|\d{1,3}|[!-/:-@[-`{-~]{1,3}|\n+|[^\s]/g;

/**
 * Shares a block's tokens among its pieces, so that they add up to it exactly. The shares go by words and signs, and need no
 * tokenizer, which an exported page does not have.
 */
export function shareTokens(text: string, pieces: readonly Piece[], tokens: number): (Piece & { tokens: number })[] {
  if (pieces.length === 1) return pieces.map((piece) => ({ ...piece, tokens }));
  const weights = pieces.map(({ start, end }) => text.slice(start, end).match(TOKEN_LIKE)?.length ?? 1);
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  let weighed = 0;
  let given = 0;
  return pieces.map((piece, index) => {
    weighed += weights[index] ?? 0;
    const share = Math.round((tokens * weighed) / total) - given;
    given += share;
    return { ...piece, tokens: share };
  });
}
