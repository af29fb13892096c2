import type { ComparedPlace } from "@context-lab/analysis";
import { useSearchParams } from "react-router";

/** What the URL says of the comparison. Each is empty where it says nothing. */
export interface CompareAddress {
  a: string;
  b: string;
  /** The text that is traced in both. */
  q: string;
  /** `differing` hides the turns that are the same. */
  show: string;
}

export function useCompareAddress(): [CompareAddress, (changes: Partial<CompareAddress>) => void] {
  const [search, setSearch] = useSearchParams();
  const read = (key: keyof CompareAddress): string => search.get(key) ?? "";
  const address = { a: read("a"), b: read("b"), q: read("q"), show: read("show") };
  const go = (changes: Partial<CompareAddress>): void =>
    setSearch(Object.entries({ ...address, ...changes }).filter(([, value]) => value !== ""));
  return [address, go];
}

/** The screen of one conversation, at a request or an event. */
export function pathTo(
  id: string,
  { request, event }: Partial<ComparedPlace>,
  more: Record<string, string> = {},
): string {
  const given = Object.entries({ request: request ?? "", event: String(event ?? ""), ...more });
  return `/c/${id}?${new URLSearchParams(given.filter(([, value]) => value !== ""))}`;
}
