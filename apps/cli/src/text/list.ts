import { figure } from "@context-lab/core";
import type { ConversationList, SearchResults } from "@context-lab/sdk";
import { fitted, type Line, paragraphs, type Room, table, toned, widthOf, wrapped } from "./layout.ts";
import { costWords, idWords, isRoomy, whenWords } from "./words.ts";

const AGENT_WIDTH = 14;
const TITLE_WIDTH = 80;
const TOOL_WIDTH = 40;

export function listLines({ items }: ConversationList, room: Pick<Room, "width">, now: number): Line[] {
  const ifRoomy = <T>(value: T): T[] => (isRoomy(room) ? [value] : []);
  const columns = [
    { head: "Id" },
    { head: "Active" },
    { head: "Agent" },
    { head: "Requests", isNumber: true },
    ...ifRoomy({ head: "Peak", isNumber: true }),
    { head: "Cost", isNumber: true },
    { head: "Title" },
  ];
  const rows = items.map(({ id, activeAt, createdAt, agent, origin, totals, title }) => [
    idWords(id, room),
    whenWords(activeAt ?? createdAt, now),
    fitted(agent ?? (origin === "lab" ? "Lab" : "unknown"), AGENT_WIDTH),
    totals ? figure(totals.requests) : "unknown",
    ...ifRoomy(typeof totals?.peak === "number" ? figure(totals.peak) : "unknown"),
    totals ? costWords(totals) : "unknown",
    toned("bold", fitted(title, TITLE_WIDTH)),
  ]);
  return table(columns, rows, room.width);
}

/** An excerpt is wrapped and never cut, since the match may stand at its end. */
export function searchLines({ items }: SearchResults, room: Pick<Room, "width">): Line[] {
  const groups = [...new Set(items.map(({ conversation }) => conversation))].map((conversation) => {
    const hits = items.filter((item) => item.conversation === conversation);
    const id = `${idWords(conversation, room)}  `;
    const title = fitted(hits[0]?.title ?? "", Math.min(room.width - widthOf(id), TITLE_WIDTH));
    return [
      [id, toned("bold", title)],
      ...hits.flatMap(({ event, turn, kind, tool, excerpt }): Line[] => [
        [toned("dim", `  event ${event}, turn ${turn}, ${kind}${tool ? ` of ${fitted(tool, TOOL_WIDTH)}` : ""}`)],
        ...wrapped(excerpt, 4, room.width),
      ]),
    ];
  });
  return paragraphs(...groups);
}
