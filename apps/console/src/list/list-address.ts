import { SortKey, SortOrder } from "@context-lab/analysis";
import { useSearchParams } from "react-router";
import { z } from "zod";

export const PERIODS = { "1": "Last 24 hours", "7": "Last 7 days", "30": "Last 30 days", "365": "Last year" };
export const CONCERN_FILTERS = {
  any: "Has findings or losses",
  findings: "Has findings",
  errors: "Has errors",
  losses: "Has losses",
};

/** What the URL says of the list. A value that makes no sense counts as none. */
const ListAddress = z.object({
  q: z.string().catch(""),
  agent: z.string().catch(""),
  project: z.string().catch(""),
  days: z.enum(["", "1", "7", "30", "365"]).catch(""),
  has: z.enum(["", "any", "findings", "errors", "losses"]).catch(""),
  sort: SortKey.catch("active"),
  order: SortOrder.optional().catch(undefined),
  /** The ids of the rows that are unfolded, with commas between them. */
  open: z.string().catch(""),
});
export type ListAddress = z.infer<typeof ListAddress>;

/** An empty text takes a key out of the address. */
export type GoInList = (changes: Partial<Record<keyof ListAddress, string>>, how?: "push" | "replace") => void;

export const NO_FILTERS = { q: "", agent: "", project: "", days: "", has: "" };

export function useListAddress(): [ListAddress, GoInList] {
  const [search, setSearch] = useSearchParams();
  const go: GoInList = (changes, how = "push") => {
    const next = Object.entries({ ...Object.fromEntries(search), ...changes }).filter(([, value]) => value !== "");
    setSearch(next, { replace: how === "replace" });
  };
  return [ListAddress.parse(Object.fromEntries(search)), go];
}
