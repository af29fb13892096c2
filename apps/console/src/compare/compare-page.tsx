import { type Comparison, SIDES } from "@context-lab/analysis";
import { LIMITS } from "@context-lab/core";
import { ArrowLeftRight } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useConversations } from "../data/queries.ts";
import { useReply } from "../data/use-route.ts";
import { Button, LinkButton } from "../ui/controls.tsx";
import { Loaded } from "../ui/states.tsx";
import { type CompareAddress, useCompareAddress } from "./address.ts";
import { Chooser } from "./chooser.tsx";
import { Figures } from "./figures.tsx";
import { Overview } from "./overview.tsx";
import { Turns } from "./turns.tsx";
import "./compare.css";

interface Props {
  address: CompareAddress;
  go(changes: Partial<CompareAddress>): void;
}

function TraceForm({ address, go }: Props): ReactNode {
  const [text, setText] = useState(address.q);
  // Back and Forward change the address under the field, which must keep its focus.
  const [shownFor, setShownFor] = useState(address.q);
  if (shownFor !== address.q) {
    setShownFor(address.q);
    setText(address.q);
  }
  return (
    <form
      className="line grow"
      onSubmit={(event) => {
        event.preventDefault();
        go({ q: text.trim() });
      }}
    >
      <input
        className="field grow"
        type="search"
        aria-label="Trace a text in both"
        placeholder="Trace a text in both"
        maxLength={LIMITS.soughtChars}
        value={text}
        onChange={({ target }) => setText(target.value)}
      />
      <Button type="submit">Trace</Button>
    </form>
  );
}

/** A comparison reads both conversations whole, so it stays as it is while they go on. */
function Outdated({ comparison, since, again }: { comparison: Comparison; since: number; again(): void }): ReactNode {
  const { data: all = [] } = useConversations();
  const hasGrown = all.some(
    ({ id, activeAt = "" }) => SIDES.some((side) => comparison[side].id === id) && Date.parse(activeAt) > since,
  );
  return (
    hasGrown && (
      <p role="status">
        One of the two has gone on since. <LinkButton onClick={again}>Compare again</LinkButton>
      </p>
    )
  );
}

function Compared({ address, go }: Props): ReactNode {
  const input = { id: address.a, query: { with: address.b, trace: address.q.trim() || undefined } };
  const query = useReply("compare", input, { gcTime: 0, structuralSharing: false });
  return (
    <>
      <div className="line compare-bar">
        <h2 className="pane-title">Compare</h2>
        <Button onClick={() => go({ a: address.b, b: address.a })}>
          <ArrowLeftRight /> Swap
        </Button>
        <Button onClick={() => go({ b: "" })}>Choose another</Button>
        <TraceForm {...{ address, go }} />
      </div>
      <div className="compare-body">
        <Loaded query={query} what="The comparison">
          {(comparison) => (
            <>
              <Outdated comparison={comparison} since={query.dataUpdatedAt} again={() => query.refetch()} />
              <Figures comparison={comparison} />
              <Overview comparison={comparison} />
              <Turns
                comparison={comparison}
                onlyDiffering={address.show === "differing"}
                setOnlyDiffering={(isOn) => go({ show: isOn ? "differing" : "" })}
              />
            </>
          )}
        </Loaded>
      </div>
    </>
  );
}

export function ComparePage(): ReactNode {
  const [address, go] = useCompareAddress();
  const { a, b } = address;
  return (
    <div className="stack compare-page">
      {a && b ? (
        <Compared {...{ address, go }} />
      ) : (
        <Chooser key={a || b} first={a || b} onChoose={(id) => go(a ? { b: id } : { a: id })} />
      )}
    </div>
  );
}
