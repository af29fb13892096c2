import type { NamedSpot, Spot } from "@context-lab/core";

/** Where a spot is in the page. */
export interface Target {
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

const inBlocks = (selector: string): Target => ({ selector: `${BLOCKS} ${selector}`, list: BLOCKS });
const inHistory = (selector: string): Target => ({ selector: `${HISTORY} ${selector}`, list: HISTORY });

/** For a step whose own spots are nowhere on screen. */
export const WHOLE_REQUEST: Target = { selector: COLUMN };

const NAMED: Record<Exclude<NamedSpot, "prompt" | "errors">, Target> = {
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
  grid: { selector: '[aria-label="Drawer"] > [data-state="active"]' },
  findings: { selector: '[aria-label="Drawer"] > [data-state="active"]' },
};

/** `turn` is that of the request on screen. */
export function targetOf(spot: Spot, turn: number): Target {
  if (spot === "prompt") return inHistory(`[data-of-turn="${turn}"] [data-type="user.message"]`);
  if (spot === "errors") return inHistory(`[data-of-turn="${turn}"] .event-row:has(.problem)`);
  if (typeof spot === "string") return NAMED[spot];
  if ("turn" in spot) return inHistory(`[data-of-turn="${spot.turn}"]`);
  if ("event" in spot) return inHistory(`.event-row:has([data-event="${spot.event}"])`);
  if ("inHistory" in spot) return { ...inHistory('.event-row[data-later="false"]'), text: spot.inHistory };
  return { ...inBlocks('.block-row[data-kind="block"]'), text: spot.inRequest };
}

export function drawerTabOf(spots: readonly Spot[]): string | undefined {
  return spots.find((spot) => spot === "cache" || spot === "grid" || spot === "findings");
}
