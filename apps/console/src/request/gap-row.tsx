import { fromRanges, heldSummary, heldTurns, sortedUnique, type TurnDecision, turnsLabel } from "@context-lab/core";
import type { ReactNode } from "react";
import { withTicks } from "../conversation/draft.ts";
import { useScreen } from "../conversation/screen.ts";
import type { ShownRequest } from "../data/requests.ts";
import { capitalised } from "../ui/words.ts";

interface GapRowProps {
  decision: TurnDecision;
  manifest: ShownRequest["manifest"];
  /** The selected event is in one of these turns. */
  lit: boolean;
}

export function GapRow({ decision, manifest, lit }: GapRowProps): ReactNode {
  const { replay, replaying, address, draft, turns: index } = useScreen();
  const one = decision.from === decision.to;
  const putBack = (): void => {
    const turns = sortedUnique([...heldTurns(manifest.turns), ...fromRanges([decision])]);
    replay({
      draft: withTicks(draft, index, fromRanges([decision]), true),
      selection: { turns, without: (manifest.selection ?? manifest.asCaptured)?.without, ...heldSummary(manifest) },
    });
  };
  return (
    <div className="gap" data-lit={lit} data-state={decision.state}>
      <span>
        {capitalised(turnsLabel([decision]))} {one ? "is" : "are"} not in this request: {decision.reason}.
        {lit && ` So #${address.event} was not sent.`}
      </span>
      {manifest.id !== null && (
        <button type="button" className="link" disabled={replaying} onClick={putBack}>
          Put {one ? "it" : "them"} back and replay
        </button>
      )}
    </div>
  );
}
