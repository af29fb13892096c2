import { type Family, familyOf, membersOf, type SearchItem } from "@context-lab/analysis";
import type { Concerns } from "@context-lab/api";
import type { Conversation } from "@context-lab/core";
import type { Known } from "../data/row-facts.ts";
import type { ListAddress } from "./list-address.ts";

export interface Hit extends SearchItem {
  /** The child that it was found in, when it is shown under the parent. */
  within?: Conversation;
}

/** One conversation's place in the table. */
export interface Line {
  family: Family;
  /** 0 at the top level. */
  depth: number;
  isOpen: boolean;
  canOpen: boolean;
  hits: Hit[];
  /** How many more hits there are behind the fold. */
  folded: number;
}

/** What a person said is what they most often look for, and instructions are the same in every conversation. */
const TELLING: SearchItem["kind"][] = [
  ...(["prompt", "reply", "call", "result"] as const),
  ...(["reasoning", "summary", "injected", "instructions"] as const),
];

type Hits = ReadonlyMap<string, SearchItem[]>;

function childLines({ conversation, below }: Family, hits: Hits, depth: number): Line[] {
  return below
    .filter(({ parent }) => parent?.id === conversation.id)
    .sort((a, b) => (a.parent?.seq ?? 0) - (b.parent?.seq ?? 0))
    .flatMap((child) => {
      const family = familyOf(child, below);
      const line = { family, depth, isOpen: true, canOpen: false, hits: hits.get(child.id) ?? [], folded: 0 };
      return [line, ...childLines(family, hits, depth + 1)];
    });
}

/** A folded row shows its most telling hit, even if that is in a child. An open one shows its own, and then its children. */
export function linesOf(families: readonly Family[], hits: Hits, open: ReadonlySet<string>): Line[] {
  return families.flatMap((family): Line[] => {
    const own = hits.get(family.conversation.id) ?? [];
    const inChildren = family.below.flatMap((within) => (hits.get(within.id) ?? []).map((hit) => ({ ...hit, within })));
    const canOpen = family.below.length > 0 || own.length > 1;
    const line = { family, depth: 0, canOpen };
    if (canOpen && open.has(family.conversation.id))
      return [{ ...line, isOpen: true, hits: own, folded: 0 }, ...childLines(family, hits, 1)];
    const best = (own.length > 0 ? own : inChildren)
      .toSorted((a, b) => TELLING.indexOf(a.kind) - TELLING.indexOf(b.kind))
      .slice(0, 1);
    return [{ ...line, isOpen: false, hits: best, folded: own.length + inChildren.length - best.length }];
  });
}

const CONCERN_COUNTS: Record<Exclude<ListAddress["has"], "">, (concerns: Concerns) => number> = {
  any: ({ errors, warnings, losses }) => errors + warnings + losses,
  findings: ({ errors, warnings }) => errors + warnings,
  errors: ({ errors }) => errors,
  losses: ({ losses }) => losses,
};

export function hasConcern(
  conversations: readonly Conversation[],
  kind: keyof typeof CONCERN_COUNTS,
  known: Known<Concerns>,
): boolean {
  return conversations.some(({ id }) => {
    const concerns = known.get(id)?.value;
    return concerns && CONCERN_COUNTS[kind](concerns) > 0;
  });
}

export function isChecked(family: Family, known: Known<Concerns>): boolean {
  return membersOf(family).every(({ id }) => known.has(id));
}
