import type { LabResult, TourKind } from "@context-lab/api";
import { useEffect, useRef } from "react";
import { useSearchParams } from "react-router";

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
  event: number | null;
  /** The text that is traced. */
  q: string | null;
  /** The request that the selected one is compared with, in place of the round before. */
  against: string | null;
  /** The tour that is playing, and its step, from 1. */
  tour: TourKind | null;
  step: number | null;
}

/** A tour's caption is about these, so changing one by hand leaves the tour. Back returns to it. */
const SET_BY_TOUR = ["request", "preview", "q"];

export type Go = (changes: Partial<Address>, how?: "push" | "replace") => void;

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
    q: search.get("q"),
    against: search.get("against"),
    event: Number(search.get("event")) || null,
    tour: tour === "lab" || tour === "bookmarks" ? tour : null,
    step: Math.trunc(Number(search.get("step"))) || null,
  };
  // One click can ask twice before the next render, which must not make two entries for Back.
  const latest = useRef(search);
  useEffect(() => {
    latest.current = search;
  }, [search]);
  const go: Go = (changes, how = "push") => {
    const next = new URLSearchParams(latest.current);
    for (const [key, value] of Object.entries(changes)) {
      if (value === null || value === false) next.delete(key);
      else next.set(key, String(value));
    }
    if (SET_BY_TOUR.some((key) => next.get(key) !== latest.current.get(key))) {
      next.delete("tour");
      next.delete("step");
    }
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
