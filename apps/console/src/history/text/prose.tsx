import { figure } from "@context-lab/core";
import { lazy, type ReactNode, Suspense, useMemo, useState } from "react";
import { CitedText } from "../../files/cited-text.tsx";
import { LinkButton } from "../../ui/controls.tsx";
import type { MarkdownProps } from "./markdown.tsx";
import { suitsMarkdown } from "./text-limits.ts";
import "./prose.css";

/** A page takes seconds to lay out megabytes of text. */
const CHARS_AT_ONCE = 50_000;

/** Shows a text of any length, a portion at a time. */
export function InPortions({ text, children }: { text: string; children(shown: string): ReactNode }): ReactNode {
  const [shown, setShown] = useState(CHARS_AT_ONCE);
  return (
    <>
      {children(text.slice(0, shown))}
      {text.length > shown && (
        <LinkButton className="text-more" onClick={() => setShown(2 * shown)}>
          … Show more of the remaining {figure(text.length - shown)} characters
        </LinkButton>
      )}
    </>
  );
}

function PlainText({ text }: { text: string }): ReactNode {
  return (
    <InPortions text={text}>
      {(shown) => (
        <p className="prose">
          <CitedText text={shown} />
        </p>
      )}
    </InPortions>
  );
}

function Citation({ children }: { children?: ReactNode }): ReactNode {
  return <CitedText text={String(children)} />;
}

// The text stays readable if the renderer cannot be loaded, since the server has stopped.
const Markdown = lazy<(props: MarkdownProps) => ReactNode>(() =>
  import("./markdown.tsx").then(
    (module) => ({ default: module.Markdown }),
    () => ({ default: PlainText }),
  ),
);

/** What a person or a model wrote, in the text face. */
export function Prose({ text }: { text: string }): ReactNode {
  const isMarkdown = useMemo(() => suitsMarkdown(text), [text]);
  const plain = <PlainText text={text} />;
  if (!isMarkdown) return plain;
  return (
    <Suspense fallback={plain}>
      <Markdown text={text} cite={Citation} />
    </Suspense>
  );
}
