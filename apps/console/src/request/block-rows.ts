import {
  type Block,
  heldRanges,
  type ManifestBlock,
  type Note,
  plural,
  REQUEST_PARTS,
  type RequestPart,
  type TurnDecision,
  turnsLabel,
} from "@context-lab/core";
import type { ShownRequest } from "../data/requests.ts";

export type Section = RequestPart | "notes";

export type BlockRow = { key: string; section: Section } & (
  | { kind: "head"; detail: string; figure: number; open: boolean }
  | { kind: "block"; block: Block; traced: ManifestBlock; notes: Note[] }
  | { kind: "gap"; decision: TurnDecision }
  | { kind: "note"; note: Note }
);
type TracedRow = Extract<BlockRow, { kind: "block" }>;

function detailOf(part: RequestPart, rows: readonly TracedRow[], { manifest }: ShownRequest): string {
  const count = (kind: Block["kind"]): number => rows.filter(({ block }) => block.kind === kind).length;
  switch (part) {
    case "front":
      return [
        count("system") > 0 && "instructions",
        count("tool-definition") > 0 && plural(count("tool-definition"), "tool"),
      ]
        .filter(Boolean)
        .join(" · ");
    case "history":
      return turnsLabel(heldRanges(manifest.turns));
    case "turn":
      return `turn ${manifest.turn}`;
    case "sources":
      return "what can be cited";
    case "live":
      return "rebuilt for this round";
  }
}

/** Puts a gap row wherever turns were left out. */
function withGaps(
  rows: readonly TracedRow[],
  decisions: readonly TurnDecision[],
  turnOf: (seq: number) => number,
): BlockRow[] {
  const gaps = decisions.filter(({ state }) => state === "left-out").reverse();
  const gapsBefore = (turn: number): BlockRow[] =>
    gaps
      .splice(gaps.findLastIndex(({ from }) => from >= turn) + 1)
      .reverse()
      .map((decision) => ({ kind: "gap", key: `gap${decision.from}`, section: "history", decision }));
  return [
    ...rows.flatMap((row) => [...gapsBefore(turnOf(row.traced.events[0] ?? 0)), row]),
    ...gapsBefore(Number.POSITIVE_INFINITY),
  ];
}

function tracedRows({ manifest, blocks }: ShownRequest): TracedRow[] {
  const notes = new Map<number | undefined, Note[]>();
  for (const note of manifest.notes) notes.set(note.events[0], [...(notes.get(note.events[0]) ?? []), note]);
  return blocks.flatMap((block, index): TracedRow[] => {
    const traced = manifest.blocks[index];
    if (!traced) return [];
    const own = traced.events.flatMap((seq) => notes.get(seq) ?? []).filter(({ kind }) => kind !== "omitted");
    return [{ kind: "block", key: `block${index}`, section: traced.part, block, traced, notes: own }];
  });
}

export function blockRows(
  request: ShownRequest,
  isOpen: (section: Section) => boolean,
  turnOf: (seq: number) => number,
): BlockRow[] {
  const { manifest } = request;
  const all = tracedRows(request);
  const section = (name: Section, detail: string, figure: number, rows: BlockRow[]): BlockRow[] => {
    const open = isOpen(name);
    return rows.length === 0
      ? []
      : [{ kind: "head", key: name, section: name, detail, figure, open }, ...(open ? rows : [])];
  };
  const parts = REQUEST_PARTS.flatMap((part) => {
    const own = all.filter((row) => row.section === part);
    const rows = part === "history" ? withGaps(own, manifest.turns, turnOf) : own;
    return section(part, detailOf(part, own, request), manifest.partTokens[part], rows);
  });
  const notes = manifest.notes.map(
    (note, index): BlockRow => ({ kind: "note", key: `note${index}`, section: "notes", note }),
  );
  return [...parts, ...section("notes", "made to the history for this request", notes.length, notes)];
}
