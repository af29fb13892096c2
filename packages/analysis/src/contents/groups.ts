import type { ContentKind } from "./kinds.ts";

/** The kinds of content that share a colour, in the order in which a plot stacks them. */
export const CONTENT_GROUPS = [
  { id: "front", label: "Instructions, tools", kinds: ["instructions", "tools"] },
  { id: "rules", label: "Rules, skills", kinds: ["rules", "skills"] },
  { id: "messages", label: "Messages", kinds: ["prompt", "reply", "reasoning", "call", "media"] },
  { id: "results", label: "Results", kinds: ["result"] },
  { id: "injected", label: "Injected", kinds: ["injected"] },
  { id: "summary", label: "Summary", kinds: ["summary"] },
  { id: "unknown", label: "Unknown", kinds: ["unknown"] },
] as const satisfies readonly { id: string; label: string; kinds: readonly ContentKind[] }[];
export type ContentGroup = (typeof CONTENT_GROUPS)[number]["id"];

/** The place of a kind's group in `CONTENT_GROUPS`. */
export function groupIndexOf(kind: ContentKind): number {
  return CONTENT_GROUPS.findIndex(({ kinds }) => kinds.some((each) => each === kind));
}

export function groupOf(kind: ContentKind): ContentGroup {
  return CONTENT_GROUPS[groupIndexOf(kind)]?.id ?? "unknown";
}

/**
 * A round's tokens in the order of `CONTENT_GROUPS`. The place of `unknown` has 1 if the model saw more than is on record,
 * and 0 if not. The size of that gap follows from the provider's count, which may come later, so a stack never changes.
 */
export type Stack = readonly number[];

const GAPS_AT = CONTENT_GROUPS.length - 1;

export function stackOf(pieces: Iterable<{ kind: ContentKind; tokens: number }>): number[] {
  const stack = CONTENT_GROUPS.map(() => 0);
  for (const { kind, tokens } of pieces) stack[groupIndexOf(kind)] = (stack[groupIndexOf(kind)] ?? 0) + tokens;
  return stack;
}

export function addStack(sum: number[], added: Stack): number[] {
  for (let at = 0; at < added.length; at++) sum[at] = (sum[at] ?? 0) + (added[at] ?? 0);
  return sum;
}

export function withGaps(stack: Stack, hasGaps: boolean): Stack {
  return stack.with(GAPS_AT, hasGaps ? 1 : 0);
}

/** Where all of a request is on record, a higher count only shows that the provider counts in another way. */
export function unknownTokens(known: number, hasGaps: boolean, reported: number | null | undefined): number {
  return hasGaps ? Math.max(Math.round(reported ?? 0) - known, 0) : 0;
}

/** The tokens of each of `CONTENT_GROUPS`, in order. `reported` is the round's `usage.input`. */
export function tokensByGroup(stack: Stack, reported: number | null | undefined): number[] {
  const known = stack.slice(0, GAPS_AT);
  const sum = known.reduce((total, tokens) => total + tokens, 0);
  return [...known, unknownTokens(sum, stack[GAPS_AT] === 1, reported)];
}
