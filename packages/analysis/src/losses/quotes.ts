import { excerpt, figure } from "@context-lab/core";
import type { Finding } from "../shapes.ts";
import type { ContextDrop, Loss } from "./shapes.ts";

const QUOTED = 3;
const QUOTE_CHARS = 90;
const BEFORE_MARK = 50;

function quote({ kind, text, gone: [first] }: Loss): string {
  if (kind === "file") return `the text of ${text}`;
  if (kind === "value") return excerpt(text, QUOTE_CHARS);
  const from = first && first.end >= QUOTE_CHARS ? Math.max(0, first.start - BEFORE_MARK) : 0;
  return `“${from > 0 ? "…" : ""}${excerpt(text.slice(from), QUOTE_CHARS)}”`;
}

/** The findings, where each compaction's quotes the first few things that it lost. */
export function quotingLosses(findings: readonly Finding[], drops: readonly ContextDrop[]): Finding[] {
  const byCompaction = new Map(drops.map((drop) => [drop.compaction, drop]));
  return findings.map((finding) => {
    const drop = finding.kind === "compaction" ? byCompaction.get(finding.events[0] ?? 0) : undefined;
    if (!drop || drop.losses.length === 0) return finding;
    const quotes = drop.losses.slice(0, QUOTED).map(quote);
    const rest = drop.losses.length - quotes.length;
    return {
      ...finding,
      message: `${finding.message} Lost: ${quotes.join("; ")}${rest > 0 ? `; and ${figure(rest)} more` : ""}.`,
    };
  });
}
