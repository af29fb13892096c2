import { excerpt } from "@context-lab/core";
import type { Diagnoser } from "../conversation/diagnoses.ts";
import { type ContextDrop, type DropCause, type Loss, lossesOf } from "../losses/shapes.ts";
import type { TraceVerdict } from "../shapes.ts";
import { follow } from "../trace/follow.ts";
import { Query } from "../trace/query.ts";
import { linesOf } from "./lines.ts";
import type { Aligned } from "./rows.ts";
import { placeOfRound } from "./run.ts";
import { type Both, type ComparedLoss, otherSide, SIDES, type SideName } from "./shapes.ts";

/** Each takes a trace of the other conversation. */
const MOST_TRACED = 12;
const QUOTE_CHARS = 120;

const CAUSES: Record<DropCause, string> = {
  compaction: "in the compaction before",
  selection: "to the selection of",
  window: "to the window of",
  cleared: "when it is cleared from",
  cut: "when it is cut from",
  provider: "when the provider clears it from",
};

const VERDICTS: Record<TraceVerdict, string> = {
  sent: "keeps it",
  "not-yet": "has not had this text",
  "left-out": "lacks these exact words too",
  altered: "has it only in a changed form",
  suspect: "sends it, but the provider may have cut it",
  unknown: "may or may not have it",
};

/** The other side's round at the same point: its own drop in that turn, or else that turn's last round. Null if it ended before. */
function counterpart(
  { runs, rows, rowOfTurn }: Aligned,
  side: SideName,
  loss: Loss,
  otherDrops: readonly ContextDrop[],
): number | null {
  const other = otherSide(side);
  const turn = runs[side].rounds[runs[side].indexes.get(loss.request) ?? -1]?.summary.turn ?? 0;
  const rounds =
    rows.slice(rowOfTurn[side].get(turn) ?? rows.length).find((row) => row[other]?.rounds.length)?.[other]?.rounds ??
    [];
  const dropped = new Set(otherDrops.map(({ request }) => runs[other].indexes.get(request)));
  return rounds.find((index) => dropped.has(index)) ?? rounds.at(-1) ?? null;
}

async function lookInOther(
  diagnoser: Diagnoser,
  aligned: Aligned,
  side: SideName,
  loss: Loss,
  index: number | null,
): Promise<ComparedLoss["other"]> {
  const run = aligned.runs[side];
  const round = run.rounds[index ?? -1]?.summary;
  if (index === null || !round) return { verdict: "unknown", place: null, inSummary: null };
  const { judgements } = await follow(diagnoser, run.diagnosis, new Query(loss.trace), round.id);
  const verdict = judgements[index]?.verdict ?? "unknown";
  const summary = aligned.rows
    .flatMap((row) => row[side]?.steps ?? [])
    .findLast(({ kind, event }) => kind === "summary" && event.seq <= round.upTo);
  const words = verdict === "sent" ? [loss.trace] : loss.gone.map(({ start, end }) => loss.text.slice(start, end));
  const inSummary = linesOf(summary?.text ?? "").find(
    (line) => words.length > 0 && words.every((word) => line.toLowerCase().includes(word.toLowerCase())),
  );
  return {
    verdict,
    place: placeOfRound(run, index, inSummary && summary ? summary.event.seq : null),
    inSummary: inSummary ?? null,
  };
}

function otherWords(name: string, other: ComparedLoss["other"]): string {
  if (!other) return "";
  if (!other.place) return ` ${name} ends before that point.`;
  if (other.inSummary) return ` ${name} keeps it in its summary: “${excerpt(other.inSummary, QUOTE_CHARS)}”`;
  return ` At request ${other.place.number}, ${name} ${VERDICTS[other.verdict]}.`;
}

function subjectOf({ kind, text }: Loss): string {
  return kind === "file" ? `the file ${text}` : `${kind === "rule" ? "the rule " : ""}“${excerpt(text, QUOTE_CHARS)}”`;
}

/** What each side lost, with the same loss of both in one item. */
export async function compareLosses(
  diagnoser: Diagnoser,
  aligned: Aligned,
  drops: Both<ContextDrop[]>,
): Promise<ComparedLoss[]> {
  const { runs, mask } = aligned;
  const keyOf = ({ kind, text }: Loss): string => `${kind} ${mask(text, kind === "value" ? "output" : "typed")}`;
  const items = new Map<string, ComparedLoss>();
  for (const side of SIDES)
    for (const loss of lossesOf(drops[side])) {
      const item = items.get(keyOf(loss)) ?? { a: null, b: null, other: null, sentence: "" };
      items.set(keyOf(loss), item);
      item[side] ??= loss;
    }
  const isShared = ({ a, b }: ComparedLoss): number => (a && b ? 1 : 0);
  const weightOf = ({ a, b }: ComparedLoss): number => Math.max(a?.weight ?? 0, b?.weight ?? 0);
  const sorted = [...items.values()].sort(
    (one, other) => isShared(one) - isShared(other) || weightOf(other) - weightOf(one),
  );

  const causes = new Map([...drops.a, ...drops.b].map(({ request, cause }) => [request, cause]));
  const numberOf = (side: SideName, { request }: Loss): number => (runs[side].indexes.get(request) ?? 0) + 1;
  const doubtsOf = (side: SideName): Map<string, Loss> =>
    new Map(
      drops[side].flatMap(({ unknown }) =>
        unknown.flatMap(({ items }) => items.map((loss) => [keyOf(loss), loss] as const)),
      ),
    );
  const doubts = { a: doubtsOf("a"), b: doubtsOf("b") };
  for (const [at, item] of sorted.entries()) {
    const side = item.a ? "a" : "b";
    const other = otherSide(side);
    const loss = item[side];
    if (!loss) continue;
    if (item.a && item.b) {
      item.sentence = `Both lose ${subjectOf(loss)}: A at request ${numberOf("a", item.a)}, and B at request ${numberOf("b", item.b)}.`;
      continue;
    }
    const doubt = doubts[other].get(keyOf(loss));
    if (doubt)
      item.other = {
        verdict: "unknown",
        place: placeOfRound(runs[other], numberOf(other, doubt) - 1),
        inSummary: null,
      };
    else if (at < MOST_TRACED)
      item.other = await lookInOther(diagnoser, aligned, other, loss, counterpart(aligned, side, loss, drops[other]));
    const how = `${CAUSES[causes.get(loss.request) ?? "window"]} request ${numberOf(side, loss)}`;
    item.sentence = `${side.toUpperCase()} loses ${subjectOf(loss)} ${how}.${otherWords(other.toUpperCase(), item.other)}`;
  }
  return sorted;
}
