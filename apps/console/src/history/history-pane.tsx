import { plural } from "@context-lab/core";
import { type ReactNode, useState } from "react";
import { type TickDraft, withNoTurns, withWindow } from "../conversation/draft.ts";
import { useScreen } from "../conversation/screen.ts";
import { allTurns } from "../conversation/ticks.ts";
import type { Ticking } from "../conversation/use-ticks.ts";
import { usePlatform } from "../platform.ts";
import { Button } from "../ui/controls.tsx";
import { Empty } from "../ui/states.tsx";
import { Composer } from "./composer.tsx";
import { HistoryList } from "./history-list.tsx";
import { PolicyMenu } from "./policy-menu.tsx";
import { Relatives } from "./relatives.tsx";
import { TickBar } from "./tick-bar.tsx";
import { ShowMenu, WideButton } from "./view-controls.tsx";
import "./history.css";

const PRESETS: Record<string, (ticks: Ticking) => TickDraft> = {
  All: ({ draft, facts }) => allTurns(draft, facts),
  None: ({ draft, facts }) => withNoTurns(draft, facts.scope),
  "Last 3": ({ draft }) => withWindow(draft, 3),
};

export function HistoryPane(): ReactNode {
  const { conversation, turns, hasNext, ticks } = useScreen();
  const { isFile } = usePlatform();
  const [sent, setSent] = useState(0);

  return (
    <section className="pane history" aria-label="History">
      <div className="pane-head">
        <h2 className="pane-title">History</h2>
        <span className="muted clip event-count">{plural(conversation.events, "event")}</span>
        <span className="grow" />
        {Object.entries(PRESETS).map(([name, preset]) => (
          <Button
            key={name}
            disabled={conversation.turns === 0 || !ticks.isReady}
            onClick={() => ticks.change(preset(ticks))}
          >
            {name}
          </Button>
        ))}
        <PolicyMenu />
        <ShowMenu />
        <WideButton />
      </div>
      {turns.length > 0 && <TickBar />}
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
        <p className="ticks-note muted">
          {isFile
            ? "Tick turns and replay. Replays last until you reload."
            : "Tick turns and replay, or fork at a turn to go on by hand."}
        </p>
      )}
    </section>
  );
}
