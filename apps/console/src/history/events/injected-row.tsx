import { type ContentKind, groupOf, piecesOfEvent } from "@context-lab/analysis";
import { blockText, type EventOf, excerpt, figure, plural, type TurnEntry, textOf } from "@context-lab/core";
import { type ReactNode, useMemo } from "react";
import { useEventHeads } from "../../data/history.ts";
import { EntryButton } from "../../ui/controls.tsx";
import { wordsFor } from "../event-words.ts";
import { useReading } from "../reading.ts";
import { CodeBox, MediaOf, nativeTextOf } from "./opened.tsx";
import { RowFrame } from "./row-frame.tsx";

type Injected = EventOf<"system.message" | "harness.message" | "tools.declared" | "model.message">;

const LABELS: Partial<Record<ContentKind, string>> = {
  instructions: "System",
  tools: "Tools",
  rules: "Rules",
  skills: "Skills",
};

function textOfInjected(event: Injected): string {
  if (event.type !== "tools.declared")
    return [textOf(event.parts), nativeTextOf(event.parts)].filter(Boolean).join("\n");
  return event.tools.map((tool) => blockText({ kind: "tool-definition", ...tool })).join("\n\n");
}

function namesOf(event: Injected): { kind: ContentKind; names: string } {
  if (event.type === "tools.declared")
    return { kind: "tools", names: `${plural(event.tools.length, "tool")}: ${wordsFor(event).text}` };
  const pieces = event.type === "model.message" ? [] : piecesOfEvent(event);
  // The line is clipped, and its first piece may be a short notice before a long list.
  const [largest] = pieces.sort((a, b) => b.text.length - a.text.length);
  const names = [...new Set(pieces.map(({ name }) => name))].join(" · ");
  return { kind: largest?.kind ?? "injected", names: names || excerpt(wordsFor(event).text, 200) };
}

/** Text that an agent added, folded under the names of what is in it. */
export function InjectedRow({ event, entry }: { event: Injected; entry: TurnEntry }): ReactNode {
  const { current, select, events, onScreen } = useReading();
  const { seq } = event;
  const tokens = useEventHeads(events, { from: seq, to: seq }).data?.[0]?.tokens;
  const { kind, names } = useMemo(() => namesOf(event), [event]);
  const isOpen = current === seq;
  const content = event.type === "model.message" ? "injected" : groupOf(kind);
  return (
    <RowFrame event={event} entry={entry} content={content} opensStep={event.type === "model.message"}>
      <EntryButton
        className="event-line muted"
        aria-current={isOpen}
        aria-expanded={isOpen}
        data-event={onScreen ? seq : undefined}
        onClick={() => select(isOpen ? null : seq)}
      >
        <span className="row-label">{LABELS[kind] ?? "Injected"}</span>
        <span className="row-subject clip grow">{names}</span>
        <span className="figure row-tokens" title="Estimated tokens">
          {tokens === undefined ? "" : figure(tokens)}
        </span>
      </EntryButton>
      {isOpen && <CodeBox text={textOfInjected(event)} />}
      {isOpen && "parts" in event && <MediaOf parts={event.parts} />}
    </RowFrame>
  );
}
