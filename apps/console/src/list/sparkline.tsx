import { figure } from "@context-lab/core";
import type { ReactNode } from "react";

const HEIGHT = 18;
/** A peak of this size fills the height. A smaller peak is drawn lower, but never too low to show its shape. */
const FULL_TOKENS = 200_000;
const LEAST_SHARE = 0.4;

/** The size of the context, round by round. */
export function Sparkline({ sizes }: { sizes: readonly number[] }): ReactNode {
  if (sizes.length === 0) return null;
  const peak = Math.max(1, ...sizes);
  const share = Math.min(1, Math.max(LEAST_SHARE, Math.sqrt(peak / FULL_TOKENS)));
  const heightOf = (size: number): number => Math.max(1, (HEIGHT * share * size) / peak);
  const steps = sizes.map((size) => `V${(HEIGHT - heightOf(size)).toFixed(1)}h1`).join("");
  return (
    <svg className="sparkline" role="img" viewBox={`0 0 ${sizes.length} ${HEIGHT}`} preserveAspectRatio="none">
      <title>{`The context, round by round: about ${figure(sizes[0] ?? 0)} tokens at first, and ${figure(sizes.at(-1) ?? 0)} at last`}</title>
      <path d={`M0 ${HEIGHT}${steps}V${HEIGHT}z`} />
    </svg>
  );
}
