import { byKey, inOrder } from "./align.ts";
import { textDifference } from "./lines.ts";
import type { Aligned } from "./rows.ts";
import { placeOfEvent } from "./run.ts";
import type { ComparedCompaction, SideName } from "./shapes.ts";

type Side = NonNullable<ComparedCompaction["a"]>;

function at({ number, turn }: Side): string {
  return number === null ? `in turn ${turn}` : `before request ${number}`;
}

/** Compactions of the same turn are paired first, and the rest in their order. */
export function compareCompactions({ runs, rows, mask }: Aligned): ComparedCompaction[] {
  const listed = (side: SideName): { row: number; shown: Side }[] =>
    rows.flatMap((pair, row) =>
      (pair[side]?.steps ?? []).flatMap(({ kind, event, text }) =>
        kind === "summary" ? { row, shown: { ...placeOfEvent(runs[side], event), summary: text } } : [],
      ),
    );
  const pairs = byKey<{ row: number; shown: Side }>(({ row }) => String(row), inOrder)(listed("a"), listed("b"));
  return pairs.map((pair): ComparedCompaction => {
    const a = pair.a?.shown ?? null;
    const b = pair.b?.shown ?? null;
    if (!a || !b) {
      const sentence = a ? `Only A compacts ${at(a)}.` : `Only B compacts ${b ? at(b) : ""}.`;
      return { a, b, state: "differs", sentence, lines: [] };
    }
    const when = at(a) === at(b) ? `Both compact ${at(a)}` : `A compacts ${at(a)} and B ${at(b)}`;
    if (a.summary === null || b.summary === null) {
      const whose =
        a.summary === b.summary ? "Neither summary can" : `The summary of ${a.summary === null ? "A" : "B"} cannot`;
      return { a, b, state: "unknown", sentence: `${when}. ${whose} be read.`, lines: [] };
    }
    const lines = textDifference(a.summary, b.summary, mask, "said");
    return lines.length > 0
      ? { a, b, state: "differs", sentence: `${when}, and the summaries differ.`, lines }
      : { a, b, state: "same", sentence: `${when}, with the same summary.`, lines };
  });
}
