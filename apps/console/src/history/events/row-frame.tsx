import type { ContentGroup } from "@context-lab/analysis";
import { type Event, figure, stepOf, type TurnEntry } from "@context-lab/core";
import { isSendable } from "@context-lab/request";
import type { ReactNode } from "react";
import { useScreen } from "../../conversation/screen.ts";
import { withStep } from "../../conversation/ticks.ts";
import { LinkButton } from "../../ui/controls.tsx";
import { roundOfEvent } from "../event-kinds.ts";
import { type Held, type HeldState, heldTogether } from "../margin.ts";
import { useReading } from "../reading.ts";

const HELD_WORDS: Record<HeldState, string> = {
  held: "In the selected request",
  changed: "In the selected request, but changed",
  summarised: "Summarised in the selected request",
  "left-out": "Left out of the selected request",
  reply: "From the selected request's reply",
  later: "Later than the selected request",
  unknown: "Unknown whether the selected request held it",
};

function heldWords({ state, reason }: Held): string {
  return reason ? `${HELD_WORDS[state]}: ${reason}` : HELD_WORDS[state];
}

/** A line beside a row, whose pattern says what the selected request did with it. */
export function Margin({ held }: { held: Held | undefined }): ReactNode {
  return held && <span className="margin" role="img" aria-label={heldWords(held)} title={heldWords(held)} />;
}

function StepTick({ step, event, entry }: { step: number; event: Event; entry: TurnEntry }): ReactNode {
  const { ticks } = useScreen();
  const isOff = ticks.stepsOff.has(step);
  // A step goes only where its turn does. A replay always holds its own turn, as far as it had got.
  const { earlier, upTo } = ticks.facts.scope;
  const canGo = ticks.turns.has(entry.turn) || (entry.turn > earlier && event.seq <= (upTo ?? 0));
  if (!canGo) return null;
  return (
    <input
      className="step-tick"
      type="checkbox"
      aria-label={`Step ${step}`}
      title="Keep this step: the model's message with its calls and results"
      checked={!isOff}
      disabled={!ticks.isReady}
      onChange={() => ticks.change(withStep(ticks.draft, ticks.facts, step, isOff))}
    />
  );
}

/** Under an open row: its events, what the selected request did with them, and the way to their own request. */
function RowFoot({ event, seqs, held }: { event: Event; seqs: number[]; held: Held | undefined }): ReactNode {
  const { rounds, selected, showRequest } = useScreen();
  const index = roundOfEvent(rounds, event);
  const round = rounds[index];
  return (
    <p className="row-foot muted">
      <span>{seqs.map((seq) => `#${seq}`).join(", ")}</span>
      {held && <span>{heldWords(held)}</span>}
      {round && round !== selected && (
        <LinkButton title="Its own request (s)" onClick={() => showRequest(round.id)}>
          Select request {figure(index + 1)}
        </LinkButton>
      )}
    </p>
  );
}

interface RowFrameProps {
  event: Event;
  /** The results that the row shows with its call. */
  results?: readonly Event[];
  entry: TurnEntry;
  content: ContentGroup;
  /** It is the first row of its step, and so has the step's checkbox. */
  opensStep?: boolean;
  children: ReactNode;
}

/** What every event's row has: the margin, the step's tick, and a foot once it is open. */
export function RowFrame({ event, results = [], entry, content, opensStep, children }: RowFrameProps): ReactNode {
  const { onScreen, current } = useReading();
  const { ticks } = useScreen();
  if (!onScreen)
    return (
      <div className="inner-row" data-kind={event.type}>
        {children}
      </div>
    );

  const events = [event, ...results];
  const seqs = events.map(({ seq }) => seq);
  const canBeSent = isSendable(event) || event.type === "tools.declared";
  const found = canBeSent && onScreen.heldBy ? heldTogether(events.map(onScreen.heldBy)) : undefined;
  const step = stepOf(event);
  // Injected text and a compaction may stand before the next request too, but they are no part of this one's reply.
  const held: Held | undefined = found?.state === "reply" && step === null ? { state: "later" } : found;
  return (
    <div
      className="event-row"
      data-type={event.type}
      data-events={seqs.join(" ")}
      data-content={content}
      data-held={held?.state}
      data-later={event.seq > onScreen.replyEnd}
      data-off={step !== null && ticks.stepsOff.has(step)}
      data-unticked={step !== null && ticks.draft.without.includes(step)}
      data-traced={seqs.some((seq) => onScreen.traced.has(seq))}
    >
      <Margin held={held} />
      {opensStep && step !== null && <StepTick step={step} event={event} entry={entry} />}
      {children}
      {current !== null && seqs.includes(current) && <RowFoot event={event} seqs={seqs} held={held} />}
    </div>
  );
}

/** Holds a row's place while its event or its code loads. */
export function WaitingRow(): ReactNode {
  return <div className="event-row entry" />;
}
