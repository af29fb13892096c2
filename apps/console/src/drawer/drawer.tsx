import { tourStart } from "@context-lab/api";
import { Play } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { Link } from "react-router";
import { BookmarkList } from "../bookmarks/bookmark-list.tsx";
import { useBookmarks } from "../bookmarks/use-bookmarks.ts";
import { type Screen, useScreen } from "../conversation/screen.ts";
import { useFindings } from "../data/diagnosis.ts";
import { GridView } from "../grid/grid-view.tsx";
import { usePlatform } from "../platform.ts";
import { lazyPart } from "../ui/lazy-part.tsx";
import { type DrawerTab, DrawerTabs } from "./drawer-tabs.tsx";
import { FindingList } from "./finding-list.tsx";
import { FixtureGuide } from "./fixture-guide.tsx";
import { LabSteps } from "./lab-steps.tsx";
import { ReplayList } from "./replay-list.tsx";
import { SideCallList } from "./side-call-list.tsx";
import { useBisect } from "./use-bisect.ts";
import "./drawer.css";

const BisectPanel = lazyPart(async () => (await import("./bisect-panel.tsx")).BisectPanel);
const CacheView = lazyPart(async () => (await import("./cache-view.tsx")).CacheView);
const ProjectList = lazyPart(async () => (await import("./project-list.tsx")).ProjectList);
const SizeView = lazyPart(async () => (await import("./size-view.tsx")).SizeView);

/** With more turns than this, a newcomer no longer needs the fixture's guide. */
const FIRST_TURNS = 4;

/** The tab that suits the moment, until one is chosen. */
function fittingTab({ conversation: { lab, origin, turns }, address, replays }: Screen, hasBookmarks: boolean): string {
  if (lab) return lab.opens ?? "lab";
  if (hasBookmarks) return "bookmarks";
  if (address.q) return "grid";
  if (replays.length > 0) return "replays";
  return origin === "lab" && turns <= FIRST_TURNS ? "guide" : "grid";
}

function counted(name: string, count: number): string {
  return count > 0 ? `${name} (${count})` : name;
}

/** `shown` is the tab that a tour points at. */
export function Drawer({ shown }: { shown?: string }): ReactNode {
  const screen = useScreen();
  const { conversation, replays, sideCalls, address, go } = screen;
  const { id, lab, origin } = conversation;
  const { isFile } = usePlatform();
  const bookmarks = useBookmarks(id).data ?? [];
  const findings = useFindings(id).data;
  const faults = useMemo(() => new Set(findings?.map(({ group }) => group)).size, [findings]);
  const bisection = useBisect();
  // The key is the tab's name in the address. The first six have a place in the bar, and the rest are under More.
  const tabs: Record<string, DrawerTab> = {
    ...(lab && { lab: { name: "Lab", content: <LabSteps report={lab} /> } }),
    findings: { name: counted("Findings", faults), content: <FindingList />, fills: true },

    cache: { name: "Cache", content: <CacheView /> },

    grid: { name: "Grid", content: <GridView />, fills: true },
    replays: { name: counted("Replays", replays.length), content: <ReplayList />, fills: true },
    bisect: { name: "Bisect", content: <BisectPanel bisection={bisection} /> },
    size: { name: "Size", content: <SizeView /> },
    ...((!isFile || bookmarks.length > 0) && {
      bookmarks: { name: counted("Bookmarks", bookmarks.length), content: <BookmarkList bookmarks={bookmarks} /> },
    }),
    ...(sideCalls.length > 0 && {
      side: { name: counted("Other calls", sideCalls.length), content: <SideCallList />, fills: true },
    }),
    ...(origin !== "capture" && { projects: { name: "Projects", content: <ProjectList /> } }),
    guide: { name: "Fixture model", content: <FixtureGuide /> },
  };
  const wanted = [address.drawer, shown, fittingTab(screen, bookmarks.length > 0)];
  const tab = wanted.find((name) => name && Object.hasOwn(tabs, name)) ?? "findings";
  return (
    <DrawerTabs tabs={tabs} open={tab} onOpen={(drawer) => go({ drawer })}>
      {(tab === "lab" || (tab === "bookmarks" && bookmarks.length > 0)) && (
        <Link className="button start-tour" to={tourStart(id, tab)}>
          <Play /> Play as a tour
        </Link>
      )}
    </DrawerTabs>
  );
}
