import { Tabs } from "radix-ui";
import { type ReactNode, useState } from "react";
import { useScreen } from "../conversation/screen.ts";
import { TabList } from "../ui/tab-list.tsx";
import { CacheView } from "./cache-view.tsx";
import { FixtureGuide } from "./fixture-guide.tsx";
import { LabSteps } from "./lab-steps.tsx";
import { ProjectList } from "./project-list.tsx";
import { ReplayList } from "./replay-list.tsx";
import { SideCallList } from "./side-call-list.tsx";
import "./drawer.css";

export function Drawer(): ReactNode {
  const { conversation, replays, sideCalls } = useScreen();
  const isCaptured = conversation.origin === "capture";
  const { lab } = conversation;
  const [chosen, setChosen] = useState<string>();
  const fitting = replays.length > 0 || isCaptured ? "replays" : "guide";
  const tabs = {
    ...(lab && { lab: "Lab" }),
    replays: replays.length > 0 ? `Replays (${replays.length})` : "Replays",
    cache: "Cache",
    ...(sideCalls.length > 0 && { side: `Other calls (${sideCalls.length})` }),
    ...(!isCaptured && { projects: "Projects" }),
    guide: "Fixture model",
  };
  return (
    <Tabs.Root asChild value={chosen ?? (lab ? (lab.opens ?? "lab") : fitting)} onValueChange={setChosen}>
      <section className="pane" aria-label="Drawer">
        <div className="pane-head drawer-head">
          <TabList label="Drawer" tabs={tabs} />
        </div>
        {lab && (
          <Tabs.Content className="pane-body" value="lab">
            <LabSteps report={lab} />
          </Tabs.Content>
        )}
        <Tabs.Content className="pane-fill" value="replays" tabIndex={-1}>
          <ReplayList />
        </Tabs.Content>
        <Tabs.Content className="pane-fill" value="side" tabIndex={-1}>
          <SideCallList />
        </Tabs.Content>
        <Tabs.Content className="pane-body" value="cache">
          <CacheView />
        </Tabs.Content>
        <Tabs.Content className="pane-body" value="projects">
          <ProjectList />
        </Tabs.Content>
        <Tabs.Content className="pane-body" value="guide">
          <FixtureGuide />
        </Tabs.Content>
      </section>
    </Tabs.Root>
  );
}
