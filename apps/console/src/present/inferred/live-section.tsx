import { groupOf, type InferredLiveView, type InferredPlan } from "@context-lab/analysis";
import { figure } from "@context-lab/core";
import type { ReactNode } from "react";
import { useScreen } from "../../conversation/screen.ts";
import { useLiveView } from "../../data/files.ts";
import { Chip } from "../../ui/chip.tsx";
import { EntryButton, LinkButton } from "../../ui/controls.tsx";
import { Loaded } from "../../ui/states.tsx";
import { Fold } from "./fold.tsx";

const STATUSES = {
  done: { mark: "✓", words: "Done" },
  active: { mark: "◐", words: "In progress" },
  pending: { mark: "○", words: "To do" },
  cancelled: { mark: "×", words: "Cancelled" },
};

/** The workspace map stands below, and a long list must not push it off the screen. */
const TASKS_AT_FIRST = 6;
const INJECTIONS_AT_FIRST = 4;

type NumberedTask = InferredPlan["tasks"][number] & { number: number };

function Tasks({ tasks, marksLack }: { tasks: NumberedTask[]; marksLack: boolean }): ReactNode {
  return (
    <ol className="inferred-plan">
      {tasks.map(({ number, text, status, isHeld, isNew }) => (
        <li key={number} data-status={status}>
          <span role="img" aria-label={STATUSES[status].words} title={STATUSES[status].words}>
            {STATUSES[status].mark}
          </span>
          <span className="grow">{text}</span>
          {isNew && <Chip tone="warn">new</Chip>}
          {!isHeld && marksLack && <Chip tone="bad">not in the request</Chip>}
        </li>
      ))}
    </ol>
  );
}

function Plan({ plan: { tasks, event } }: { plan: InferredPlan }): ReactNode {
  const { go } = useScreen();
  const lacks = tasks.filter(({ isHeld }) => !isHeld).length;
  const isGone = lacks > 0 && lacks === tasks.length;
  const numbered = tasks.map((task, index) => ({ ...task, number: index + 1 }));
  const folded = numbered.filter(({ status, isNew }) => tasks.length > TASKS_AT_FIRST && status === "done" && !isNew);
  return (
    <section aria-label="Plan">
      <div className="line">
        <h3 className="grow clip">
          Plan{" "}
          <span className="muted">
            {tasks.length === 0
              ? "emptied"
              : `${tasks.filter(({ status }) => status === "done").length} of ${tasks.length} done`}
          </span>
        </h3>
        <LinkButton onClick={() => go({ event })}>Last change</LinkButton>
      </div>
      {isGone && <p className="inferred-warning">The request no longer holds this plan.</p>}
      {folded.length > 0 && (
        <Fold label={<span className="muted">{figure(folded.length)} done earlier</span>}>
          <Tasks tasks={folded} marksLack={!isGone} />
        </Fold>
      )}
      <Tasks tasks={numbered.filter((task) => !folded.includes(task))} marksLack={!isGone} />
    </section>
  );
}

function Name({ kind, name }: Pick<InferredLiveView["earlier"][number], "kind" | "name">): ReactNode {
  return (
    <>
      <span className="inferred-swatch" data-content={groupOf(kind)} />
      <span className="clip grow" title={name}>
        {name}
      </span>
    </>
  );
}

function Pieces({ pieces }: { pieces: (InferredLiveView["injected"][number] & { key: string })[] }): ReactNode {
  const { go } = useScreen();
  return pieces.map(({ key, kind, name, text, tokens, isNew, event }) => (
    <Fold
      key={key}
      label={
        <>
          <Name kind={kind} name={name} />
          {isNew ? <Chip tone="warn">new</Chip> : <Chip title="The same text was injected before.">again</Chip>}
          <span className="figure">{figure(tokens)}</span>
        </>
      }
    >
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: A keyboard can scroll only what has the focus. */}
      <pre className="full-text" tabIndex={0}>
        {text}
      </pre>
      {event !== null && <LinkButton onClick={() => go({ event })}>Show in the history</LinkButton>}
    </Fold>
  ));
}

function Injected({ injected, earlier }: Omit<InferredLiveView, "plan">): ReactNode {
  const { go } = useScreen();
  const numbered = injected
    .map((piece, index) => ({ ...piece, key: `${piece.event} ${index}` }))
    .sort((a, b) => Number(b.isNew) - Number(a.isNew));
  const rest = numbered.slice(INJECTIONS_AT_FIRST);
  const total = earlier.reduce((sum, { count }) => sum + count, 0);
  return (
    <section aria-label="Injected">
      <h3>
        Injected <span className="muted">{injected.length > 0 ? "in this round" : "nothing in this round"}</span>
      </h3>
      <Pieces pieces={numbered.slice(0, INJECTIONS_AT_FIRST)} />
      {rest.length > 0 && (
        <Fold label={<span className="muted">{figure(rest.length)} more in this round</span>}>
          <Pieces pieces={rest} />
        </Fold>
      )}
      {total > 0 && (
        <Fold label={<span className="muted">{figure(total)} from earlier rounds</span>}>
          {earlier.map(({ kind, name, count, tokens, event }) => (
            <EntryButton
              key={name}
              className="inferred-row inner"
              disabled={event === null}
              onClick={() => go({ event })}
            >
              <Name kind={kind} name={name} />
              {count > 1 && <Chip>{`${figure(count)} times`}</Chip>}
              <span className="figure">{figure(tokens)}</span>
            </EntryButton>
          ))}
        </Fold>
      )}
    </section>
  );
}

export function InferredLiveSection({ request }: { request: string }): ReactNode {
  const query = useLiveView(useScreen().conversation.id, request);
  return (
    <section aria-label="Live view" aria-busy={query.isPlaceholderData}>
      <div className="pane-head">
        <h2 className="pane-title grow">Live view</h2>
        <span
          className="inferred-note"
          title="Read from the agent's plan calls, and from the text that it adds to requests."
        >
          inferred
        </span>
      </div>
      <div className="present-block">
        <Loaded query={query} what="The live view">
          {({ plan, ...injections }) => (
            <>
              {plan ? (
                <Plan plan={plan} />
              ) : (
                <section aria-label="Plan">
                  <h3>
                    Plan <span className="muted">no call of a plan tool so far</span>
                  </h3>
                </section>
              )}
              <Injected {...injections} />
            </>
          )}
        </Loaded>
      </div>
    </section>
  );
}
