import type { Screen } from "../conversation/screen.ts";
import { DRAWER_TABS } from "../tour/targets.ts";

interface Counts {
  bookmarks: number;
  losses: number;
  /** Undefined until the findings have come. */
  faults: number | undefined;
}

/** With more turns than this, a newcomer no longer needs the fixture's guide. */
const FIRST_TURNS = 4;

/** The tabs that suit the moment, the best first. The drawer opens on the first that it has, until one is chosen. */
export function fittingTabs({ conversation, address, replays }: Screen, counts: Counts): string[] {
  const { lab, origin, turns } = conversation;
  const fitting = [
    lab && (DRAWER_TABS[lab.opens ?? ""] ?? "lab"),
    counts.bookmarks > 0 && "bookmarks",
    // In a lab, turns are left out on purpose. Lost stays open while one of its items is traced or put back.
    origin !== "lab" && counts.losses > 0 && "lost",
    address.q && "grid",
    replays.length > 0 && "replays",
    origin === "lab" && turns <= FIRST_TURNS && "guide",
    origin === "lab" && "grid",
    counts.faults === 0 ? "cost" : "findings",
  ];
  return fitting.flatMap((tab) => tab || []);
}
