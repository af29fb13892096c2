import { Tabs } from "radix-ui";
import { type ReactNode, useMemo, useState } from "react";
import { type Screen, useScreen } from "../conversation/screen.ts";
import { useFindings } from "../data/diagnosis.ts";
import { GridView } from "../grid/grid-view.tsx";
import { TabList } from "../ui/tab-list.tsx";
import { BisectPanel } from "./bisect-panel.tsx";
import { CacheView } from "./cache-view.tsx";
import { FindingList } from "./finding-list.tsx";
import { FixtureGuide } from "./fixture-guide.tsx";
import { LabSteps } from "./lab-steps.tsx";
import { ProjectList } from "./project-list.tsx";
import { ReplayList } from "./replay-list.tsx";
import { SideCallList } from "./side-call-list.tsx";
import { SizeView } from "./size-view.tsx";
import { useBisect } from "./use-bisect.ts";
import "./drawer.css";

/** With more turns than this, a newcomer no longer needs the fixture's guide. */
const FIRST_TURNS = 4;

/** The tab that suits the moment, until one is chosen. */
function fittingTab({ conversation: { lab, origin, turns }, address, replays }: Screen): string {
  if (lab) return lab.opens ?? "lab";
  if (address.q) return "grid";
  if (replays.length > 0) return "replays";
  return origin === "lab" && turns <= FIRST_TURNS ? "guide" : "grid";
}

function counted(name: string, count: number): string {
  return count > 0 ? `${name} (${count})` : name;
}

export function Drawer(): ReactNode {
  const screen = useScreen();
  const { conversation, replays, sideCalls } = screen;
  const { id, lab, origin } = conversation;
  const [chosen, setChosen] = useState<string>();
  const findings = useFindings(id).data;
  const faults = useMemo(() => new Set(findings?.map(({ group }) => group)).size, [findings]);
  const bisection = useBisect();
  // A tab that `fills` the drawer scrolls by itself.
  const tabs: Record<string, { name: string; content: ReactNode; fills?: boolean }> = {
    ...(lab && { lab: { name: "Lab", content: <LabSteps report={lab} /> } }),
    grid: { name: "Grid", content: <GridView />, fills: true },
    findings: { name: counted("Findings", faults), content: <FindingList />, fills: true },
    cache: { name: "Cache", content: <CacheView /> },
    size: { name: "Size", content: <SizeView /> },
    bisect: { name: "Bisect", content: <BisectPanel bisection={bisection} /> },
    replays: { name: counted("Replays", replays.length), content: <ReplayList />, fills: true },
    ...(sideCalls.length > 0 && {
      side: { name: counted("Other calls", sideCalls.length), content: <SideCallList />, fills: true },
    }),
    ...(origin !== "capture" && { projects: { name: "Projects", content: <ProjectList /> } }),
    guide: { name: "Fixture model", content: <FixtureGuide /> },
  };
  return (
    <Tabs.Root asChild value={chosen ?? fittingTab(screen)} onValueChange={setChosen}>
      <section className="pane" aria-label="Drawer">
        <div className="pane-head drawer-head">
          <TabList
            label="Drawer"
            tabs={Object.fromEntries(Object.entries(tabs).map(([value, { name }]) => [value, name]))}
          />
        </div>
        {Object.entries(tabs).map(([value, { content, fills }]) => (
          <Tabs.Content
            key={value}
            className={fills ? "pane-fill" : "pane-body"}
            value={value}
            tabIndex={fills ? -1 : 0}
          >
            {content}
          </Tabs.Content>
        ))}
      </section>
    </Tabs.Root>
  );
}
