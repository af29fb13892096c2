import { lazy, type ReactNode, Suspense, useMemo } from "react";
import { CitedText } from "../../files/cited-text.tsx";
import { LongText } from "../../ui/long-text.tsx";
import type { MarkdownProps } from "./markdown.tsx";
import { suitsMarkdown } from "./text-limits.ts";
import "./prose.css";

function PlainText({ text }: { text: string }): ReactNode {
  return (
    <LongText text={text}>
      {(shown) => (
        <p className="prose">
          <CitedText text={shown} />
        </p>
      )}
    </LongText>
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
