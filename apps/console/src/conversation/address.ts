import type { LabResult, TourKind } from "@context-lab/api";
import { useEffect, useRef } from "react";
import { type To, useSearchParams } from "react-router";
import { isNarrow, useNarrow } from "../ui/use-narrow.ts";

export const PANES = ["history", "request", "files", "drawer"] as const;
export type Pane = (typeof PANES)[number];

/** What the URL says of the screen. Without `request`, the screen follows the latest round. */
export interface Address {
  /** A round, or a replay, which then shows beside its original. */
  request: string | null;
  preview: "replay" | "next" | null;
  /** What the ticks are for, where the user has chosen. A preview is always of the ticks on screen. */
  ticks: "send" | "replay" | null;
  /** The view of the request, such as `contents`. */
  tab: string | null;
  /** The drawer's tab, where one was chosen. */
  drawer: string | null;
  /** The history takes the whole width. */
  wide: boolean;
  /** The history's filter, such as `errors`. */
  show: string | null;
  /** The pane that a narrow screen shows. To ask for one brings it into view at any width. */
  pane: Pane | null;
  /** The requests that the timeline shows, such as `40-90`. */
  zoom: string | null;
  event: number | null;
  /** A block of the request, by its index in the manifest, for one that no event leads to. */
  block: number | null;
  /** The text that is traced. */
  q: string | null;
  /** The rule file that the Rules tab shows. */
  rules: string | null;
  /** The request that the selected one is compared with, in place of the round before. */
  against: string | null;
  /** The tour that is playing, and its step, from 1. */
  tour: TourKind | null;
  step: number | null;
}

/** A tour's caption is about these, so changing one by hand leaves the tour. Back returns to it. */
const SET_BY_TOUR = ["request", "preview", "q"];

export type Go = (changes: Partial<Address>, how?: "push" | "replace") => void;

/** The pane that a change is meant to be seen in, if any. */
function paneOf(changes: Partial<Address>): Pane | undefined {
  if (changes.pane) return changes.pane;
  if (changes.drawer) return "drawer";
  if (changes.tab) return "request";
  return changes.event ? "history" : undefined;
}

export function changedSearch(search: URLSearchParams, changes: Partial<Address>, narrow: boolean): URLSearchParams {
  const next = new URLSearchParams(search);
  const pane = paneOf(changes);
  const implied: Partial<Address> = {
    ...(pane && { pane: narrow ? pane : null }),
    ...((pane === "request" || pane === "files") && { wide: false }),
  };
  for (const [key, value] of Object.entries({ ...changes, ...implied })) {
    if (value === null || value === false) next.delete(key);
    else next.set(key, String(value));
  }
  // An index means another block in another request.
  if (next.get("request") !== search.get("request")) next.delete("block");
  if (SET_BY_TOUR.some((key) => next.get(key) !== search.get(key))) {
    next.delete("tour");
    next.delete("step");
  }
  return next;
}

/** Like `go`, for a link. */
export function useLinkTo(): (changes: Partial<Address>) => To {
  const [search] = useSearchParams();
  const narrow = useNarrow();
  return (changes) => ({ search: changedSearch(search, changes, narrow).toString() });
}

export function useAddress(): [Address, Go] {
  const [search, setSearch] = useSearchParams();
  const preview = search.get("preview");
  const ticks = search.get("ticks");
  const tour = search.get("tour");
  const address: Address = {
    request: search.get("request"),
    preview: preview === "replay" || preview === "next" ? preview : null,
    ticks: ticks === "send" || ticks === "replay" ? ticks : null,
    tab: search.get("tab"),
    drawer: search.get("drawer"),
    wide: search.has("wide"),
    show: search.get("show"),
    pane: PANES.find((pane) => pane === search.get("pane")) ?? null,
    zoom: search.get("zoom"),
    q: search.get("q"),
    rules: search.get("rules"),
    against: search.get("against"),
    event: Number(search.get("event")) || null,
    block: /^\d+$/.test(search.get("block") ?? "") ? Number(search.get("block")) : null,
    tour: tour === "lab" || tour === "bookmarks" ? tour : null,
    step: Math.trunc(Number(search.get("step"))) || null,
  };
  // One click can ask twice before the next render, which must not make two entries for Back.
  const latest = useRef(search);
  useEffect(() => {
    latest.current = search;
  }, [search]);
  const go: Go = (changes, how = "push") => {
    const next = changedSearch(latest.current, changes, isNarrow());
    if (next.toString() === latest.current.toString()) return;
    latest.current = next;
    setSearch(next, { replace: how === "replace" });
  };
  return [address, go];
}

/** The page for a step of a lab. */
export function labAddress({ conversation, request, trace }: LabResult["opens"]): string {
  return `/c/${conversation}?${new URLSearchParams({ ...(request && { request }), ...(trace && { q: trace }) })}`;
}
