import { type Conversation, plural } from "@context-lab/core";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { useScreen } from "../conversation/screen.ts";
import { useConversations } from "../data/queries.ts";
import { LinkButton } from "../ui/controls.tsx";

const WORDS = {
  fork: { above: "Forked from", below: "Forked", noun: "fork" },
  "sub-agent": { above: "Sub-agent of", below: "Sub-agent", noun: "sub-agent" },
  "side-job": { above: "Side job of", below: "Side job", noun: "side job" },
};

function countsOf(children: readonly Conversation[]): string {
  const counts = Object.entries(WORDS).map(([kind, { noun }]) => ({
    noun,
    count: children.filter(({ parent }) => parent?.kind === kind).length,
  }));
  return counts.flatMap(({ noun, count }) => (count > 0 ? [plural(count, noun)] : [])).join(", ");
}

/** The conversation that this one came from, and those that came from it. */
export function Relatives(): ReactNode {
  const { conversation, go } = useScreen();
  const { id, parent } = conversation;
  const { data: all = [] } = useConversations();
  const above = all.find((each) => each.id === parent?.id);
  const below = all.filter((each) => each.parent?.id === id).reverse();
  if (!above && below.length === 0) return null;
  return (
    <div className="relatives">
      {above && parent && (
        <p className="clip">
          {WORDS[parent.kind].above}
          {parent.guessed && " (a guess)"} <Link to={`/c/${above.id}?event=${parent.seq}`}>{above.title}</Link>
        </p>
      )}
      {below.length > 0 && (
        <details>
          <summary>{countsOf(below)}</summary>
          {below.map(
            ({ id: child, parent: origin, title }) =>
              origin && (
                <p key={child} className="clip">
                  {WORDS[origin.kind].below} at{" "}
                  <LinkButton onClick={() => go({ event: origin.seq })}>#{origin.seq}</LinkButton>
                  {origin.guessed && " (a guess)"}: <Link to={`/c/${child}`}>{title}</Link>
                </p>
              ),
          )}
        </details>
      )}
    </div>
  );
}
