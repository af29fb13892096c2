import { type Block, blockText } from "@context-lab/core";
import { diffWordsWithSpace } from "diff";
import { sharedEnds } from "../same-block.ts";

const CONTEXT_CHARS = 80;
/** Past this many changed words, a comparison is slow and no longer readable. */
const MOST_EDITS = 600;

export interface WordChange {
  kind: "same" | "added" | "removed";
  text: string;
}

function shortened(text: string, isFirst: boolean, isLast: boolean): string {
  if (text.length <= CONTEXT_CHARS * 2 + 10) return text;
  return `${isFirst ? "" : text.slice(0, CONTEXT_CHARS)} … ${isLast ? "" : text.slice(-CONTEXT_CHARS)}`.toWellFormed();
}

/** The words that differ between two forms of a block, with long stretches that do not cut short. */
export function diffWords(before: Block, after: Block): WordChange[] {
  // Blocks can differ in what their text does not show, such as an id or a signature.
  const asText = blockText(before) === blockText(after) ? JSON.stringify : blockText;
  const [was, is] = [asText(before), asText(after)];
  const { start, end } = sharedEnds(was, is);
  const words = diffWordsWithSpace(was, is, { maxEditLength: MOST_EDITS })?.map(
    ({ added, removed, value }): WordChange => ({ kind: added ? "added" : removed ? "removed" : "same", text: value }),
  );
  const changes: WordChange[] = words ?? [
    { kind: "same", text: was.slice(0, start) },
    { kind: "removed", text: was.slice(start, was.length - end) },
    { kind: "added", text: is.slice(start, is.length - end) },
    { kind: "same", text: was.slice(was.length - end) },
  ];
  return changes.map(({ kind, text }, at) => ({
    kind,
    text: kind === "same" ? shortened(text, at === 0, at === changes.length - 1) : text,
  }));
}
