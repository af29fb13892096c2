import type { Event, TurnEntry } from "@context-lab/core";
import type { ReactNode } from "react";
import { useScreen } from "../../conversation/screen.ts";
import { EntryButton } from "../../ui/controls.tsx";
import { Gist, hasMore } from "../../ui/entry.tsx";
import { StopChip } from "../../ui/stop-chip.tsx";
import { faultOf } from "../event-kinds.ts";
import { wordsFor } from "../event-words.ts";
import { useReading } from "../reading.ts";
import { CodeBox, MediaOf } from "./opened.tsx";
import { RowFrame } from "./row-frame.tsx";

/** One event by its number, as it is stored: in an unfolded turn, and for what has no other form. */
export function RawRow({ event, entry, opensStep }: { event: Event; entry: TurnEntry; opensStep: boolean }): ReactNode {
  const { go } = useScreen();
  const { current, select, unfinished, onScreen } = useReading();
  const { seq } = event;
  const { label, text, aside } = wordsFor(event);
  const isOpen = current === seq;
  const choose = (): void => {
    if (event.type === "request.saved" && onScreen) go({ request: event.request, preview: null, event: seq });
    else select(isOpen ? null : seq);
  };
  const content = event.type === "tool.result" ? "results" : "messages";
  return (
    <RowFrame event={event} entry={entry} content={content} opensStep={opensStep}>
      <EntryButton
        className="event-line"
        aria-current={isOpen}
        data-event={onScreen ? seq : undefined}
        data-aside={aside === true}
        onClick={choose}
      >
        <span className="entry-number">#{seq}</span>
        <span className={label === "error" ? "entry-label problem" : "entry-label"}>{label}</span>
        <StopChip reply={event.type === "model.message" ? faultOf(unfinished, event) : undefined} />
        <Gist text={text} />
      </EntryButton>
      {isOpen && event.type !== "request.saved" && hasMore(text) && <CodeBox text={text} />}
      {isOpen && "parts" in event && <MediaOf parts={event.parts} />}
    </RowFrame>
  );
}
