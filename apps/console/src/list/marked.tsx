import { literalPattern } from "@context-lab/core";
import type { ReactNode } from "react";

/** A search also matches a text whose words are dressed differently. Then each of its words is marked. */
function patternFor(text: string, sought: string): RegExp | null {
  const whole = sought.split(/\s+/).map(literalPattern).join(String.raw`\s+`);
  const words = sought.match(/[\p{L}\p{M}\p{N}]+/gu)?.toSorted((a, b) => b.length - a.length);
  const patterns = [whole, words?.join("|")].flatMap((source) => (source ? [new RegExp(`(${source})`, "iu")] : []));
  return patterns.find((pattern) => pattern.test(text)) ?? null;
}

export function Marked({ text, sought }: { text: string; sought: string }): ReactNode {
  const pattern = patternFor(text, sought);
  if (!pattern) return text;
  // The pattern has one group, so every second piece is a match.
  return [...text.split(pattern).entries()].map(([at, piece]) =>
    at % 2 === 1 ? <mark key={at}>{piece}</mark> : piece,
  );
}
