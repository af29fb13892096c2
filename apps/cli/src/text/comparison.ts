import { excerpt, figure, plural } from "@context-lab/core";
import {
  type ComparedLine,
  type ComparedRow,
  type Comparison,
  findingWords,
  modelWords,
  partingWords,
  SIDES,
  sameWords,
  sharedEnds,
  turnWords,
} from "@context-lab/sdk";
import type { NextSteps } from "../next-steps.ts";
import { andMore, fitted, type Line, paragraphs, type Room, table, toned, wrapped } from "./layout.ts";
import { costWords, idWords } from "./words.ts";

/** Where output has no width, a quoted line still ends here. */
const QUOTE_CHARS = 160;
const LEAD_CHARS = 30;
const LINES_OF_A_SIDE = 3;

function section(title: string, lines: readonly Line[]): Line[] {
  return lines.length > 0 ? [[toned("bold", title)], ...lines] : [];
}

function listed<T>(items: readonly T[], room: Room, linesOf: (item: T) => Line[]): Line[] {
  return [...items.slice(0, room.most).flatMap(linesOf), ...andMore(items.length, room)];
}

/** A long line is cut around the place where it departs from the other side's. */
function quoted(text: string, across: string, width: number): string {
  const { start } = sharedEnds(text, across);
  const isLate = text.length > width && start > width / 2;
  return fitted(isLate ? `…${text.slice(start - LEAD_CHARS)}` : text, width);
}

function diffLines(lines: readonly ComparedLine[], room: Room): Line[] {
  const label = (side: string): ReturnType<typeof toned> => toned("yellow", `    ${side.toUpperCase()} `);
  if (room.most === Number.POSITIVE_INFINITY) return lines.map(({ side, text }) => [label(side), text]);
  const width = Math.min(room.width - 6, QUOTE_CHARS);
  return SIDES.flatMap((side): Line[] => {
    const own = lines.filter((line) => line.side === side);
    const others = lines.filter((line) => line.side !== side);
    const more = own.length - LINES_OF_A_SIDE;
    return [
      ...own
        .slice(0, LINES_OF_A_SIDE)
        .map(({ text }, at) => [label(side), quoted(text, others[at]?.text ?? "", width)]),
      ...(more > 0 ? [[label(side), toned("dim", `… ${plural(more, "more line")}`)]] : []),
    ];
  });
}

function told({ sentence, lines = [] }: { sentence: string; lines?: ComparedLine[] }, room: Room): Line[] {
  return [...wrapped(sentence, 2, room.width), ...diffLines(lines, room)];
}

function figures(comparison: Comparison, room: Room): Line[] {
  const rows = SIDES.map((side) => {
    const { id, title, turns, totals } = comparison[side];
    const peak = totals.peak === null ? "unknown" : `${totals.isPeakEstimate ? "≈" : ""}${figure(totals.peak)}`;
    const tokens = totals.input === 0 ? ["unknown", "unknown"] : [figure(totals.input), figure(totals.output)];
    return [
      toned("bold", side.toUpperCase()),
      idWords(id, room),
      figure(turns),
      figure(totals.requests),
      ...tokens,
      peak,
      costWords(totals),
      title,
    ];
  });
  const numbers = ["Turns", "Requests", "Input", "Output", "Peak", "Cost"].map((head) => ({ head, isNumber: true }));
  return table([{ head: "" }, { head: "Id" }, ...numbers, { head: "Title" }], rows, room.width);
}

function turnLines(rows: readonly ComparedRow[], room: Room): Line[] {
  const wanted =
    room.most === Number.POSITIVE_INFINITY ? rows : rows.filter(({ differences }) => differences.length > 0);
  if (wanted.length === 0) return [];
  const cells = wanted.slice(0, room.most).map((row) => {
    const both = (read: (turn: NonNullable<ComparedRow["a"]>) => string): string =>
      SIDES.map((side) => (row[side] ? read(row[side]) : "-")).join(" / ");
    return [
      both(({ turn }) => String(turn)),
      both(({ calls }) => figure(calls.length)),
      both(({ requests }) => figure(requests)),
      both(({ input, output }) => `${output === null ? "≈" : ""}${figure(input)}`),
      turnWords(row),
      (row.a ?? row.b)?.prompt ?? "",
    ];
  });
  const columns = ["A / B", "Calls", "Requests", "Input", "Differs in", "Prompt"].map((head) => ({ head }));
  return [...table(columns, cells, Math.min(room.width, QUOTE_CHARS), 2), ...andMore(wanted.length, room)];
}

/** The cause of a different course is most often a loss or the setup, so these come before the turns. */
export function comparisonLines(comparison: Comparison, next: NextSteps, room: Room): Line[] {
  const { a, b, same, parting, turns, losses, compactions, findings, unknown, trace } = comparison;
  const say = (item: { sentence: string; lines?: ComparedLine[] }): Line[] => told(item, room);
  const differing = turns.filter(({ differences }) => differences.length > 0);
  const answers = differing.flatMap((row) => {
    const reply = row.differences.findLast(({ what }) => what === "reply");
    return reply && reply.lines !== parting?.lines ? { sentence: partingWords(reply), lines: reply.lines } : [];
  });
  const isPartingTold = parting?.what === "summary";
  const shared = losses
    .filter((loss) => loss.a && loss.b)
    .map((loss) => `“${excerpt(loss.a?.text ?? "", LEAD_CHARS * 2)}”`);
  const sharedFindings = findings.filter(({ state }) => state === "same").map(({ name }) => name);
  const few = (names: string[]): string =>
    `${names.slice(0, room.most).join("; ")}${names.length > room.most ? `; and ${figure(names.length - room.most)} more` : ""}`;
  const address = `/compare?${new URLSearchParams({ a: a.id, b: b.id, ...(trace && { q: trace.text }) })}`;
  return paragraphs(
    figures(comparison, room),
    same ? [sameWords(comparison)] : [],
    section(
      `Trace of “${excerpt(trace?.text ?? "", LEAD_CHARS * 2)}”`,
      trace ? SIDES.flatMap((side) => say({ sentence: `${side.toUpperCase()}: ${trace[side].reason}` })) : [],
    ),
    section(
      "Lost in only one",
      listed(
        losses.filter((loss) => !loss.a || !loss.b),
        room,
        say,
      ),
    ),
    section("Model, instructions, rules and tools", [
      ...(comparison.modelsDiffer ? say({ sentence: modelWords(comparison) }) : []),
      // A tool that only one side has needs no quotation.
      ...listed(comparison.setup, room, ({ kind, change, sentence, lines }) =>
        say({ sentence, lines: kind === "tools" && change !== "changed" ? [] : lines }),
      ),
    ]),
    section(
      "Compactions",
      listed(
        compactions.filter(({ state }) => state !== "same"),
        room,
        say,
      ),
    ),
    section(
      "Where they part",
      parting ? say({ sentence: partingWords(parting), lines: isPartingTold ? [] : parting.lines }) : [],
    ),
    section("Replies", listed(answers, { ...room, most: Math.ceil(room.most / 3) }, say)),
    section(
      `${figure(differing.length)} of ${plural(turns.length, "turn")} ${differing.length === 1 ? "differs" : "differ"}`,
      turnLines(turns, room),
    ),
    section(
      "Findings",
      listed(
        findings.filter(({ state }) => state === "differs"),
        room,
        (group) => say({ sentence: findingWords(group) }),
      ),
    ),
    section("In both", [
      ...(shared.length > 0 ? say({ sentence: `Lost: ${few(shared)}` }) : []),
      ...(sharedFindings.length > 0 ? say({ sentence: `Findings: ${few(sharedFindings)}` }) : []),
    ]),
    section(
      "Unknown",
      unknown.flatMap((sentence) => say({ sentence })),
    ),
    [`Console: ${next.link(address)}`, ...next.howToOpen],
  );
}
