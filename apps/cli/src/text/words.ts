import { dollars } from "@context-lab/core";
import type { Room } from "./layout.ts";

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
/** A narrower terminal gets the start of each id, which every command takes, and fewer columns. */
const ROOMY = 100;
const SHORT_ID = 10;

export function isRoomy({ width }: Pick<Room, "width">): boolean {
  return width >= ROOMY;
}

export function idWords(id: string, room: Pick<Room, "width">): string {
  return isRoomy(room) ? id : id.slice(0, SHORT_ID);
}

/** Within a day, how long ago it was, and otherwise the local date. */
export function whenWords(time: string, now: number): string {
  const then = new Date(time);
  const ago = now - then.getTime();
  if (Number.isNaN(ago)) return "unknown";
  if (Math.abs(ago) < MINUTE_MS) return "just now";
  if (ago > 0 && ago < HOUR_MS) return `${Math.floor(ago / MINUTE_MS)} min ago`;
  if (ago > 0 && ago < 24 * HOUR_MS) return `${Math.floor(ago / HOUR_MS)} h ago`;
  return new Date(then.getTime() - then.getTimezoneOffset() * MINUTE_MS).toISOString().slice(0, 10);
}

/** `none` is for calls that no provider answered, such as the fixture's. */
export function costWords({
  cost,
  unpriced,
  unbilled,
}: {
  cost: number | null;
  unpriced: string[];
  unbilled: number;
}): string {
  if (cost === null) return unpriced.length > 0 || unbilled > 0 ? "unknown" : "none";
  return `${unbilled > 0 ? "≥" : ""}${dollars(cost)}`;
}

/** A request that is no round has no number. */
export function requestWords(number: number | null, id: string): string {
  return `request ${number ?? id}`;
}
