import { type Conversation, plural } from "@context-lab/core";
import { type ReactNode, useState } from "react";
import { useConversations } from "../data/queries.ts";
import { useReply } from "../data/use-route.ts";
import { Empty, Loaded, Loading } from "../ui/states.tsx";
import { WHEN } from "../ui/words.ts";
import { Section, Some } from "./parts.tsx";

const SHOWN = 30;

interface ChooserProps {
  /** The conversation that has been chosen already. It may be empty. */
  first: string;
  onChoose(id: string): void;
}

function Choices({ all, onChoose }: { all: readonly Conversation[]; onChoose(id: string): void }): ReactNode {
  return (
    <Some items={all} first={SHOWN} noun="conversation">
      {({ id, title, agent, origin, parent, turns, activeAt, createdAt }) => (
        <button key={id} type="button" className="line compare-choice" onClick={() => onChoose(id)}>
          <span className="clip grow">{title}</span>
          <span className="muted">
            {[agent, parent?.kind ?? origin, plural(turns, "turn"), WHEN.format(Date.parse(activeAt ?? createdAt) || 0)]
              .filter(Boolean)
              .join(" · ")}
          </span>
          <code className="muted">{id.slice(0, 8)}</code>
        </button>
      )}
    </Some>
  );
}

export function Chooser({ first, onChoose }: ChooserProps): ReactNode {
  const conversations = useConversations();
  const alike = useReply("listSameStart", { id: first }, { enabled: first !== "", gcTime: 0 });
  const [filter, setFilter] = useState("");
  const own = conversations.data?.find(({ id }) => id === first);
  const words = filter.toLowerCase().split(/\s+/);
  const passes = ({ id, title, agent = "", project = "" }: Conversation): boolean =>
    id !== first && words.every((word) => `${id} ${title} ${agent} ${project}`.toLowerCase().includes(word));
  // Sub-agents are many, so they are offered only for another sub-agent, or when they are asked for.
  const isOffered = ({ parent }: Conversation): boolean =>
    !parent || parent.kind === "fork" || parent.kind === own?.parent?.kind || filter !== "";
  const likeness = ({ agent, origin }: Conversation): number =>
    (agent === own?.agent ? 2 : 0) + (origin === own?.origin ? 1 : 0);
  const suggested = new Set(alike.data?.ids);
  return (
    <>
      <div className="line compare-bar">
        <h2 className="clip">{own ? `Compare “${own.title}” with…` : "Choose a conversation to compare"}</h2>
        <input
          className="field grow"
          type="search"
          aria-label="Filter by title, agent, project or id"
          placeholder="Filter by title, agent, project or id"
          value={filter}
          onChange={({ target }) => setFilter(target.value)}
        />
      </div>
      <div className="compare-body">
        <Loaded query={conversations} what="Your conversations">
          {(all) => {
            // The suggestions go on top, and would move the rows under the pointer.
            if (alike.isLoading) return <Loading />;
            const passing = all.filter(passes).filter(isOffered);
            const same = passing
              .filter(({ id }) => suggested.has(id))
              .sort((one, other) => likeness(other) - likeness(one));
            const others = passing.filter(({ id }) => !suggested.has(id));
            if (same.length + others.length === 0)
              return <Empty title={filter ? "No conversation passes this filter" : "There is no other conversation"} />;
            return (
              <>
                {same.length > 0 && (
                  <Section title="With the same first prompt">
                    <Choices all={same} onChoose={onChoose} />
                  </Section>
                )}
                {others.length > 0 && (
                  <Section title={same.length > 0 ? "Others" : "Conversations"}>
                    <Choices all={others} onChoose={onChoose} />
                  </Section>
                )}
              </>
            );
          }}
        </Loaded>
      </div>
    </>
  );
}
