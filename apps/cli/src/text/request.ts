import { percent } from "@context-lab/api";
import { dollars, figure, plural } from "@context-lab/core";
import type { RequestReport } from "@context-lab/sdk";
import { factLines, titleLine, windowWords } from "./conversation.ts";
import { andMore, type Line, paragraphs, type Room, table, toned, wrapped } from "./layout.ts";

type FileItem = RequestReport["files"]["items"][number];

const FIDELITIES = {
  exact: "its exact bytes",
  logged: "its content, as a log recorded it",
  reconstructed: "reconstructed from the history",
};
/** What the model does not have comes first, since a list may be cut. */
const STATES: readonly FileItem["state"][] = ["stale", "gone", "part", "whole"];

function headLines({ conversation, request, rounds, contents }: RequestReport, room: Room): Line[] {
  const { id, number, purpose, turn, model, status, fidelity } = request;
  const { reported, estimated, window, cost, hasGaps } = contents;
  const size = reported
    ? `${plural(reported, "token")} by the provider's count`
    : `about ${plural(estimated, "token")}${hasGaps ? " on record, and an unknown number more" : ""}`;
  const facts: [string, string][] = [
    ["Request", `${number ? `${number} of ${figure(rounds)}` : purpose} in ${conversation.id}, turn ${turn}`],
    ["Id", `${id}, ${status}`],
    ["Model", model || "unknown"],
    ["Known", FIDELITIES[fidelity]],
    ["Size", `${size}, ${windowWords(reported || estimated, window)}`],
    ["Cost", cost === null ? "unknown" : dollars(cost)],
  ];
  return [titleLine(conversation, room), ...factLines(facts, room)];
}

function contentLines({ contents: { items } }: RequestReport, room: Room): Line[] {
  const sum = (some: typeof items): number => some.reduce((total, { tokens }) => total + tokens, 0);
  const all = sum(items);
  const cells = (tokens: number): string[] => [figure(tokens), percent(tokens / (all || 1))];
  const kinds = [...new Set(items.map(({ kind }) => kind))]
    .map((kind) => ({ kind, members: items.filter((item) => item.kind === kind) }))
    .sort((a, b) => sum(b.members) - sum(a.members));
  const sizes = [
    { head: "Tokens", isNumber: true },
    { head: "Share", isNumber: true },
  ];
  const byKind = kinds.map(({ kind, members }) => [...cells(sum(members)), kind]);
  const largest = items
    .slice(0, room.most)
    .map(({ tokens, kind, name, events, calls }) => [
      ...cells(tokens),
      kind,
      events.length > 0 ? `${events[0]}${events.length > 1 ? ` +${events.length - 1}` : ""}` : "",
      `${name}${calls === 0 ? " (never called)" : ""}`,
    ]);
  return paragraphs(
    [[toned("bold", "Contents, by our estimate")], ...table([...sizes, { head: "Kind" }], byKind, room.width, 2)],
    [
      [toned("bold", "Items, the largest first")],
      ...table([...sizes, { head: "Kind" }, { head: "Event" }, { head: "Name" }], largest, room.width, 2),
      ...andMore(items.length, room),
    ],
  );
}

function noteOn({ extent, since, until, subAgent, copies }: FileItem): string {
  const notes = [
    extent,
    since && `changed before request ${since.number}`,
    until && `last in request ${until.number}`,
    subAgent && "only a sub-agent read it",
    copies > 1 && `${copies} copies`,
  ].filter(Boolean);
  return notes.length > 0 ? ` (${notes.join(", ")})` : "";
}

function fileLines({ files: { items, unknown } }: RequestReport, room: Room): Line[] {
  const rows = STATES.flatMap((state) => items.filter((item) => item.state === state))
    .slice(0, room.most)
    .map((item) => [item.state === "stale" ? toned("yellow", item.state) : item.state, `${item.path}${noteOn(item)}`]);
  const listed = [[toned("bold", "Files")], ...table([{ head: "State" }, { head: "Path" }], rows, room.width, 2)];
  return [
    ...(items.length > 0 ? listed : ["No file is known to have been read."]),
    ...andMore(items.length, room),
    ...unknown.flatMap((sentence) => wrapped(`Unknown: ${sentence}`, 2, room.width)),
  ];
}

export function requestLines(report: RequestReport, room: Room): Line[] {
  return paragraphs(headLines(report, room), fileLines(report, room), contentLines(report, room));
}
