import { QUIET, stepOf, type TurnEntry } from "@context-lab/core";
import type { ReactNode } from "react";
import { withStep } from "../conversation/draft.ts";
import { useScreen } from "../conversation/screen.ts";
import { useEvent } from "../data/queries.ts";
import { FullText, Gist, hasMore } from "../ui/entry.tsx";
import { CompactionLink } from "./compaction-dialog.tsx";
import { wordsFor } from "./event-words.ts";

interface EventRowProps {
  seq: number;
  entry: TurnEntry;
  unfolded: boolean;
  /** It happened after the selected round. */
  later: boolean;
}

export function EventRow({ seq, entry, unfolded, later }: EventRowProps): ReactNode {
  const { conversation, turns, address, go, draft, changeDraft, selected, trace } = useScreen();
  const event = useEvent(conversation.id, seq, turns.at(-1)?.lastSeq ?? seq);
  if (!event) return <div className="event-row entry" />;

  const { label, text, aside } = wordsFor(event);
  const current = address.event === seq;
  const step = stepOf(event);
  const stepOff = step !== null && draft.without.includes(step);
  // Where a message that only holds calls is folded away, its first call carries the step's checkbox.
  const opensStep = step === seq || (step === seq - 1 && !unfolded && entry.shape[step - entry.firstSeq] === QUIET);
  const images = "parts" in event ? event.parts.flatMap((part) => (part.type === "image" ? [part.url] : [])) : [];
  const choose = (): void => {
    if (event.type === "request.saved") go({ request: event.request, preview: null, event: seq });
    else go({ event: current ? null : seq }, "replace");
  };

  return (
    <div
      className="event-row"
      data-type={event.type}
      data-later={later}
      data-step={step !== null}
      data-off={stepOff}
      data-aside={aside === true}
    >
      <div className="event-line">
        <span className="step-box">
          {opensStep && step !== null && (
            <input
              type="checkbox"
              aria-label={`Step ${step}`}
              title="Keep this step: the model's message with its calls and results"
              checked={!stepOff}
              onChange={() =>
                changeDraft(withStep(draft, step, stepOff), step <= (selected?.upTo ?? 0) ? 0 : entry.turn)
              }
            />
          )}
        </span>
        <button
          type="button"
          className="entry"
          aria-current={current}
          data-event={seq}
          data-traced={trace.data?.events.includes(seq)}
          onClick={choose}
        >
          <span className="entry-number">#{seq}</span>
          <span className={label === "error" ? "entry-label problem" : "entry-label"}>{label}</span>
          <Gist text={text} />
        </button>
      </div>
      {event.type === "history.compacted" && (
        <p className="compaction-row">
          <CompactionLink seq={seq}>Show what it replaced</CompactionLink>
        </p>
      )}
      {current && event.type !== "request.saved" && (hasMore(text) || images.length > 0) && (
        <FullText text={text} images={images} />
      )}
    </div>
  );
}
