import {
  type Family,
  filterFamilies,
  foldText,
  membersOf,
  sortFamilies,
  sortsByTotals,
  topFamilies,
} from "@context-lab/analysis";
import type { Conversation } from "@context-lab/core";
import { useMemo } from "react";
import { CONCERNS, TOTALS } from "../data/row-facts.ts";
import { type Search, useSearch } from "../data/search.ts";
import { useSettled } from "../ui/use-settled.ts";
import { hasConcern } from "./lines.ts";
import type { ListAddress } from "./list-address.ts";

const TYPING_MS = 150;
const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;

export interface Shown {
  families: Family[];
  /** Those that pass all but the filter by findings, which needs each of them checked. */
  candidates: Family[];
  shown: Family[];
  sought: string;
  search: Search;
}

/** The top-level conversations that the address asks for, in its order. */
export function useShown(all: readonly Conversation[], address: ListAddress, now: number): Shown {
  const { agent, project, days, has, sort, order } = address;
  const sought = useSettled(address.q.trim(), TYPING_MS);
  const search = useSearch(sought, all);
  const { hits } = search;
  const since = days ? new Date(now - (now % MINUTE_MS) - Number(days) * DAY_MS).toISOString() : undefined;
  const totals = TOTALS.known.use();
  const sortedBy = sortsByTotals(sort) ? totals : undefined;
  const concerns = CONCERNS.known.use();
  const filteredBy = has ? concerns : undefined;

  const families = useMemo(() => topFamilies(all), [all]);
  const candidates = useMemo(() => {
    const folded = foldText(sought);
    const isFound = ({ id, title }: Conversation): boolean => hits.has(id) || foldText(title).includes(folded);
    const passing = filterFamilies(families, { agent, project, since });
    const found = sought ? passing.filter((family) => membersOf(family).some(isFound)) : passing;
    return sortFamilies(found, { sort, order }, ({ conversation }) => sortedBy?.get(conversation.id)?.value);
  }, [families, agent, project, since, sought, hits, sort, order, sortedBy]);
  const shown = useMemo(
    () => (has && filteredBy ? candidates.filter((each) => hasConcern(membersOf(each), has, filteredBy)) : candidates),
    [candidates, has, filteredBy],
  );
  return { families, candidates, shown, sought, search };
}
