import { LIMITS, plural, toRanges, turnsLabel } from "@context-lab/core";
import { defaultMaxCalls } from "@context-lab/diagnose";
import { type FormEvent, type ReactNode, useState } from "react";
import { useScreen } from "../conversation/screen.ts";
import { FIXTURE } from "../data/models.ts";
import { Empty } from "../ui/states.tsx";
import { placeOf } from "../ui/words.ts";
import type { Bisection } from "./use-bisect.ts";

function Outcome({ run, progress }: Bisection): ReactNode {
  const { showRequest } = useScreen();
  if (run.isPending && progress) {
    return (
      <>
        <progress aria-label="Calls made" max={progress.maxCalls} value={progress.calls} /> Call {progress.calls} of at
        most {progress.maxCalls}.
        {progress.best && ` The smallest set so far is ${turnsLabel(toRanges(progress.best))}.`}
      </>
    );
  }
  if (!run.data) return null;
  const { message, calls, request } = run.data;
  return (
    <>
      <b>{message}</b> It took {plural(calls, "call")}, all kept under Replays.{" "}
      {request && (
        <button type="button" className="link" onClick={() => showRequest(request)}>
          Show that replay
        </button>
      )}
    </>
  );
}

export function BisectPanel({ bisection }: { bisection: Bisection }): ReactNode {
  const { selected, address, prompt } = useScreen();
  const { run, cancel } = bisection;
  const [typed, setTyped] = useState(run.variables?.answerHas);
  const [limit, setLimit] = useState<string>();
  if (!selected || selected.turn < 2)
    return <Empty title="Nothing to bisect">Select a request that has earlier turns.</Empty>;
  const answerHas = typed ?? address.q ?? "";
  const maxCalls = limit ?? String(defaultMaxCalls(selected.turn - 1));
  const start = (event: FormEvent): void => {
    event.preventDefault();
    run.mutate({ request: selected, answerHas, maxCalls: Number(maxCalls) });
  };
  return (
    <form className="bisect" onSubmit={start}>
      <div className="line">
        <label className="line grow">
          The answer to {placeOf(selected)} holds, or should hold
          <input
            className="field grow"
            required
            pattern=".*\S.*"
            maxLength={LIMITS.soughtChars}
            spellCheck={false}
            value={answerHas}
            onChange={({ target }) => setTyped(target.value)}
          />
        </label>
        <label className="line">
          Most calls
          <input
            className="field"
            type="number"
            required
            min={1}
            max={LIMITS.bisectCalls}
            value={maxCalls}
            onChange={({ target }) => setLimit(target.value)}
          />
        </label>
        {run.isPending ? (
          <button key="cancel" type="button" className="button" onClick={cancel}>
            Cancel
          </button>
        ) : (
          <button key="start" type="submit" className="button primary">
            Find the turns
          </button>
        )}
      </div>
      <p className={prompt.model === FIXTURE ? "muted" : "caveat"}>
        This replays the request with fewer and fewer turns, in at most {maxCalls} calls to {prompt.model}
        {prompt.model === FIXTURE ? "." : ", which may cost money."} Give it a wrong answer to find the turn that caused
        it.
      </p>
      <p role="status">
        <Outcome {...bisection} />
      </p>
    </form>
  );
}
