import type { NamedTourTarget, TourTarget } from "@context-lab/core";
import type { Pane } from "../conversation/address.ts";

/** Where a target is in the page. */
export interface PageElement {
  selector: string;
  /** Only the elements that hold this text count. */
  text?: string;
  /** The virtual list that has to be scrolled before its elements exist. */
  list?: string;
}

/** The replay if one is shown, and otherwise the round. */
const COLUMN = ".columns > .column:last-child";
const HISTORY = ".history-list > .pane-body";
const BLOCKS = `${COLUMN} > .pane-body`;

const DRAWER_TAB: PageElement = { selector: '[aria-label="Drawer"] > [data-state="active"]' };

const inBlocks = (selector: string): PageElement => ({ selector: `${BLOCKS} ${selector}`, list: BLOCKS });
const inHistory = (selector: string): PageElement => ({ selector: `${HISTORY} ${selector}`, list: HISTORY });

/** For a step whose own targets are nowhere on screen. */
export const WHOLE_REQUEST: PageElement = { selector: COLUMN };

const NAMED: Record<Exclude<NamedTourTarget, "prompt" | "errors">, PageElement> = {
  answer: { selector: `${COLUMN} .answer` },
  "earlier-turns": inBlocks('.block-row[data-part="history"]:not([data-kind="boundary"])'),
  "this-turn": inBlocks('.block-row[data-part="turn"]:not([data-kind="boundary"])'),
  "cache-boundary": inBlocks('.block-row[data-kind="boundary"]'),
  "live-block": inBlocks('.block-row[data-part="live"]:not([data-kind="boundary"])'),
  request: WHOLE_REQUEST,
  gaps: inBlocks(".gap"),
  added: inBlocks('[data-added="true"]'),
  trace: { selector: ".trace-bar" },
  round: { selector: '.bar[aria-current="true"]' },
  "live-view": { selector: '[aria-label="Live view"]' },
  map: { selector: '[aria-label="Workspace map"]' },
  sources: { selector: '[aria-label="Sources pool"]' },
  cache: { selector: '.cache-figure[data-current="true"]' },
  grid: DRAWER_TAB,
  findings: DRAWER_TAB,
  lost: DRAWER_TAB,
  cost: DRAWER_TAB,
  head: { selector: ".head" },
  timeline: { selector: ".plot" },
  contents: WHOLE_REQUEST,
  files: { selector: '[aria-label="Workspace map"]' },
};

/** `turn` is that of the request on screen. */
export function targetOf(target: TourTarget, turn: number): PageElement {
  if (target === "prompt") return inHistory(`[data-of-turn="${turn}"] [data-type="user.message"]`);
  if (target === "errors") return inHistory(`[data-of-turn="${turn}"] .event-row:has(.problem)`);
  if (typeof target === "string") return NAMED[target];
  if ("turn" in target) return inHistory(`[data-of-turn="${target.turn}"]`);
  if ("event" in target) return inHistory(`.event-row[data-events~="${target.event}"]`);
  if ("inHistory" in target) return { ...inHistory('.event-row[data-later="false"]'), text: target.inHistory };
  return { ...inBlocks('.block-row[data-kind="block"]'), text: target.inRequest };
}

/** The cache's plots are a part of the Cost tab. */
export const DRAWER_TABS: Partial<Record<string, string>> = {
  cache: "cost",
  cost: "cost",
  lost: "lost",
  grid: "grid",
  findings: "findings",
};

export function drawerTabOf(tourTargets: readonly TourTarget[]): string | undefined {
  return tourTargets.map((target) => (typeof target === "string" ? DRAWER_TABS[target] : undefined)).find(Boolean);
}

/** The one pane that a narrow screen shows for a step: that of the last target which is in a pane, since a step ends on its result. */
export function paneOf(tourTargets: readonly TourTarget[]): Pane | undefined {
  const panes = tourTargets.map((target): Pane | undefined => {
    if (typeof target !== "string") return "inRequest" in target ? "request" : "history";
    if (["trace", "round", "head", "timeline"].includes(target)) return undefined;
    if (["prompt", "errors"].includes(target)) return "history";
    if (["live-view", "map", "sources", "files"].includes(target)) return "files";
    return DRAWER_TABS[target] ? "drawer" : "request";
  });
  return panes.findLast(Boolean);
}
