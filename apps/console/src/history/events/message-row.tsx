import { type EventOf, excerpt, figure, nativeType, type Part, type TurnEntry, textOf } from "@context-lab/core";
import { mediaInPart } from "@context-lab/formats";
import { SIGNAL_NAMES } from "@context-lab/request";
import { ChevronDown, ChevronRight } from "lucide-react";
import { type KeyboardEvent, type MouseEvent, type ReactNode, useEffect, useState } from "react";
import { useScreen } from "../../conversation/screen.ts";
import { Chip } from "../../ui/chip.tsx";
import { EntryButton, LinkButton } from "../../ui/controls.tsx";
import { StopChip } from "../../ui/stop-chip.tsx";
import { faultOf } from "../event-kinds.ts";
import { useReading } from "../reading.ts";
import { Prose } from "../text/prose.tsx";
import { openingOf } from "../text/text-limits.ts";
import { CodeBox, MediaOf, nativeTextOf, OpenedBox } from "./opened.tsx";
import { RowFrame } from "./row-frame.tsx";

type Message = EventOf<"user.message" | "model.message" | "signal.received">;

const FOLDED_LINES = 8;
const FOLDED_LINES_WHEN_WIDE = 24;

interface FoldedPartProps {
  name: string;
  gist?: string;
  /** Until the reader says otherwise, it is open while its message was opened from elsewhere, such as a search. */
  isLinked: boolean;
  children: ReactNode;
}

function FoldedPart({ name, gist = "", isLinked, children }: FoldedPartProps): ReactNode {
  const [chosen, setChosen] = useState<boolean>();
  const isOpen = chosen ?? isLinked;
  return (
    <div className="folded-part">
      <EntryButton className="muted" aria-expanded={isOpen} onClick={() => setChosen(!isOpen)}>
        {isOpen ? <ChevronDown /> : <ChevronRight />}
        <span>{name}</span>
        {!isOpen && <span className="clip">{excerpt(gist.replace(/^\s*\*\*([^*\n]+)\*\*/, "$1"), 200)}</span>}
      </EntryButton>
      {isOpen && children}
    </div>
  );
}

function FoldedParts({ parts, isLinked }: { parts: readonly Part[]; isLinked: boolean }): ReactNode {
  const reasoning = parts
    .flatMap((part) => (part.type === "reasoning" && part.text.trim() ? [part.text] : []))
    .join("\n\n");
  const natives = parts.flatMap((part) =>
    part.type === "opaque" && mediaInPart(part).length === 0 ? [nativeType(part.native)] : [],
  );
  return (
    <>
      {reasoning && (
        <FoldedPart name="Reasoning" gist={reasoning} isLinked={isLinked}>
          <OpenedBox>
            <Prose text={reasoning} />
          </OpenedBox>
        </FoldedPart>
      )}
      {natives.length > 0 && (
        <FoldedPart name={excerpt([...new Set(natives)].join(", "), 60)} isLinked={isLinked}>
          <CodeBox text={nativeTextOf(parts)} />
        </FoldedPart>
      )}
    </>
  );
}

function Marks({ event, entry }: { event: Message; entry: TurnEntry }): ReactNode {
  const { unfinished } = useReading();
  if (event.type === "model.message") return <StopChip reply={faultOf(unfinished, event)} />;
  if (event.type === "user.message") return event.author && <b className="message-author">{event.author}</b>;
  return (
    <>
      <Chip>{SIGNAL_NAMES[event.kind]}</Chip>
      {entry.status === "waiting" && <Chip tone="warn">waits for the next prompt</Chip>}
    </>
  );
}

function nameOf(event: Message): string {
  if (event.type === "signal.received") return SIGNAL_NAMES[event.kind];
  return event.type === "user.message" ? "prompt" : "reply";
}

/** A prompt, a reply or a signal. Selecting it shows all of a long one. */
export function MessageRow({ event, entry }: { event: Message; entry: TurnEntry }): ReactNode {
  const { wide } = useScreen().address;
  const { current, select, onScreen } = useReading();
  const [wasChosenHere, setChosenHere] = useState(false);
  const { seq, parts } = event;
  const isOpen = current === seq;
  useEffect(() => (isOpen ? () => setChosenHere(false) : undefined), [isOpen]);
  const objectRef = event.type === "signal.received" && event.objectRef ? `\nobject_ref ${event.objectRef}` : "";
  const text =
    textOf(parts)
      .replace(/^\s*\n/, "")
      .trimEnd() + objectRef;
  const opening = openingOf(text, wide ? FOLDED_LINES_WHEN_WIDE : FOLDED_LINES);
  const choose = (open: boolean): void => {
    setChosenHere(open);
    select(open ? seq : null);
  };
  const onClick = ({ target, currentTarget }: MouseEvent): void => {
    // A citation's dialog is a child in React's tree, but not in the page's.
    const isOnText =
      target instanceof Element && currentTarget.contains(target) && !target.closest("a, button, .folded-part");
    if (isOnText && window.getSelection()?.isCollapsed !== false) choose(true);
  };
  const onKeyDown = (key: KeyboardEvent): void => {
    if (key.key !== "Enter" || key.target !== key.currentTarget) return;
    key.preventDefault();
    choose(!isOpen);
  };

  return (
    <RowFrame event={event} entry={entry} content="messages" opensStep={event.type === "model.message"}>
      <article
        className="event-line message"
        aria-label={`${nameOf(event)} ${excerpt(text, 60)}`}
        aria-current={isOpen}
        data-event={onScreen ? seq : undefined}
        data-from={event.type === "model.message" ? "model" : "person"}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it holds links, so it cannot be a button, and yet it can be selected.
        tabIndex={0}
        onClick={onClick}
        onKeyDown={onKeyDown}
      >
        <FoldedParts parts={parts} isLinked={isOpen && !wasChosenHere} />
        <div className="line message-marks">
          <Marks event={event} entry={entry} />
        </div>
        {text && <Prose text={isOpen ? text : opening} />}
        {parts.length === 0 && <i className="muted">empty</i>}
        {opening !== text && (
          <LinkButton className="text-more" aria-expanded={isOpen} onClick={() => choose(!isOpen)}>
            {isOpen ? "Show less" : `… Show all ${figure(text.length)} characters`}
          </LinkButton>
        )}
        <MediaOf parts={parts} />
      </article>
    </RowFrame>
  );
}
