import { plural } from "@context-lab/core";
import { type ReactNode, useState } from "react";
import { type Draft, EVERY_TURN, noTurns } from "../conversation/draft.ts";
import { useScreen } from "../conversation/screen.ts";
import { usePlatform } from "../platform.ts";
import { Empty } from "../ui/states.tsx";
import { Composer } from "./composer.tsx";
import { HistoryList } from "./history-list.tsx";
import { PolicyMenu } from "./policy-menu.tsx";
import { Relatives } from "./relatives.tsx";
import "./history.css";

const PRESETS: Record<string, (turns: number) => Draft> = {
  All: () => EVERY_TURN,
  None: noTurns,
  "Last 3": () => ({ ...EVERY_TURN, policy: { recent: 3 } }),
};

export function HistoryPane(): ReactNode {
  const { conversation, turns, hasNext, changeDraft } = useScreen();
  const { isFile } = usePlatform();
  const [sent, setSent] = useState(0);

  return (
    <section className="pane history" aria-label="History">
      <div className="pane-head">
        <h2 className="pane-title">History</h2>
        <span className="muted clip event-count">{plural(conversation.events, "event")}</span>
        <span className="grow" />
        {Object.entries(PRESETS).map(([name, preset]) => (
          <button
            key={name}
            type="button"
            className="button"
            disabled={conversation.turns === 0}
            onClick={() => changeDraft(preset(conversation.turns))}
          >
            {name}
          </button>
        ))}
        <PolicyMenu />
      </div>
      {turns.length > 0 ? (
        <HistoryList sent={sent} />
      ) : !hasNext ? (
        <Empty title="No history">No message was added to this conversation.</Empty>
      ) : (
        <Empty title="Nothing has happened yet">
          <p>
            Type <code>remember codeword=amber</code> below and press Enter.
          </p>
        </Empty>
      )}
      <Relatives />
      {hasNext ? (
        <Composer onSent={() => setSent((count) => count + 1)} />
      ) : (
        <p className="composer muted">
          {isFile
            ? "Tick turns and replay. Replays last until you reload."
            : "Stitched from your agent's calls. Tick turns and replay, or fork at a turn to go on by hand."}
        </p>
      )}
    </section>
  );
}
