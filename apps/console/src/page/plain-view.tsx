import { diffTextLines, sharedEnds } from "@context-lab/analysis";
import { type ReactNode, useMemo } from "react";
import type { CodeViewProps } from "../platform.ts";

function scrollTo(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: "nearest" });
}

function scrollToMiddle(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: "center" });
}

function Changes({ before, after }: { before: string; after: string }): ReactNode {
  const changes = useMemo(
    () => diffTextLines(before, after).map((change, key) => ({ ...change, key })),
    [before, after],
  );
  const first = changes.find(({ kind }) => kind !== "same");
  // A body can be one long line, so the view opens at the first character that differs, and not at the start of its line.
  const lineStart = first?.key === 0 ? 0 : (changes[0]?.text.length ?? 0);
  const column = useMemo(() => Math.max(sharedEnds(before, after).start - lineStart, 0), [before, after, lineStart]);
  return changes.map(({ kind, text, key }) => {
    if (kind === "same") return text;
    const Element = kind === "added" ? "ins" : "del";
    if (key !== first?.key) return <Element key={key}>{text}</Element>;
    return (
      <Element key={key}>
        {text.slice(0, column)}
        <span key={`${before.length} ${after.length} ${column}`} ref={scrollToMiddle} />
        {text.slice(column)}
      </Element>
    );
  });
}

function Marked({ text, reveal = "" }: Pick<CodeViewProps, "text" | "reveal">): ReactNode {
  const at = reveal === "" ? -1 : text.indexOf(reveal);
  if (at < 0) return text;
  return (
    <>
      {text.slice(0, at)}
      <mark key={at} ref={scrollTo}>
        {reveal}
      </mark>
      {text.slice(at + reveal.length)}
    </>
  );
}

/** Stands in for Monaco, which is too large for an exported page, and needs workers. */
export function PlainView({ text, label, reveal, original, onChange }: CodeViewProps): ReactNode {
  if (onChange)
    return (
      <textarea
        className="plain-view"
        aria-label={label}
        defaultValue={text}
        spellCheck={false}
        onChange={({ target }) => onChange(target.value)}
      />
    );
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and so needs the focus for the keys.
    <figure className="plain-view words" aria-label={label} tabIndex={0}>
      {original === undefined ? <Marked text={text} reveal={reveal} /> : <Changes before={original} after={text} />}
    </figure>
  );
}
