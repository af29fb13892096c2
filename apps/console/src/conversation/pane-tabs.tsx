import { Tabs } from "radix-ui";
import type { ReactNode } from "react";
import { TabList } from "../ui/tab-list.tsx";
import { PANES, type Pane } from "./address.ts";
import "./pane-tabs.css";

const NAMES: Record<Pane, string> = { history: "History", request: "Request", files: "Files", drawer: "Analysis" };

interface PaneTabsProps {
  /** A pane without content has no tab. */
  panes: Record<Pane, ReactNode>;
  open: Pane;
  onOpen(pane: Pane): void;
}

/** The panes of a narrow screen. All stay laid out, so that each keeps its place in its list, its keys and its running work. */
export function PaneTabs({ panes, open, onOpen }: PaneTabsProps): ReactNode {
  const offered = PANES.filter((pane) => panes[pane]);
  const shown = offered.includes(open) ? open : "request";
  return (
    <Tabs.Root
      className="pane-fill pane-tabs"
      value={shown}
      onValueChange={(value) => onOpen(offered.find((pane) => pane === value) ?? shown)}
    >
      <TabList label="Panes" tabs={Object.fromEntries(offered.map((pane) => [pane, NAMES[pane]]))} />
      <div className="pane-stack">
        {offered.map((pane) => (
          <Tabs.Content key={pane} value={pane} forceMount inert={pane !== shown} tabIndex={-1}>
            {panes[pane]}
          </Tabs.Content>
        ))}
      </div>
    </Tabs.Root>
  );
}
