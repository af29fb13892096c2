import type { Trace } from "@context-lab/core";
import type { ReactNode } from "react";
import { withTicks } from "../conversation/draft.ts";
import { useScreen } from "../conversation/screen.ts";
import { Chip } from "../ui/chip.tsx";
import { VERDICTS } from "./verdicts.ts";

function Account({ trace: { requests, events, droppedAt, reason, remedy } }: { trace: Trace }): ReactNode {
  const { selected, go, showRequest, replay, replaying, draft, turns, trace, address } = useScreen();
  const at = requests.findIndex(({ id }) => id === selected?.id);
  const verdict = requests[at] && VERDICTS[requests[at].verdict];
  const next = events.find((seq) => seq > (address.event ?? 0)) ?? events[0];
  const isCurrent = !trace.isPlaceholderData && remedy?.request === selected?.id;
  return (
    <>
      {verdict && <Chip tone={verdict.tone}>{`request ${at + 1}: ${verdict.words}`}</Chip>}
      <p className="grow" role="status">
        {reason}
      </p>
      {next !== undefined && (
        <button
          type="button"
          className="link"
          title="Select the next event that holds it"
          onClick={() => go({ event: next }, "replace")}
        >
          Event #{next}
        </button>
      )}
      {droppedAt && droppedAt !== selected?.id && (
        <button type="button" className="link" onClick={() => showRequest(droppedAt)}>
          Where it dropped
        </button>
      )}
      {remedy && (
        <button
          type="button"
          className="button primary"
          disabled={replaying || !isCurrent}
          onClick={() =>
            replay({ draft: withTicks(draft, turns, remedy.selection.turns ?? [], true), selection: remedy.selection })
          }
        >
          {remedy.label}
        </button>
      )}
    </>
  );
}

export function TraceBar(): ReactNode {
  const { address, trace } = useScreen();
  if (!address.q?.trim()) return null;
  return (
    <section className="trace-bar" aria-label="Trace">
      {trace.data ? (
        <Account trace={trace.data} />
      ) : (
        <p className={trace.error ? "problem" : "muted"}>{trace.error?.message ?? "Tracing…"}</p>
      )}
    </section>
  );
}
