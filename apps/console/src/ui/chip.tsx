import type { ReactNode } from "react";

export type Tone = "plain" | "good" | "bad" | "warn";

export function Chip({
  tone = "plain",
  title,
  children,
}: {
  tone?: Tone;
  title?: string;
  children: string;
}): ReactNode {
  return (
    <span className={`chip ${tone}`} title={title ?? children}>
      {children}
    </span>
  );
}
